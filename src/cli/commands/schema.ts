import type { Command } from 'commander';
import type { Operator } from '../../kit/contract/operator.ts';
import { editorSchema } from '../../preview/editor-schema.ts';
import { printJson } from '../output.ts';
import { operatorNamed } from '../selection.ts';

export function addSchema(program: Command, operators: readonly Operator[]): void {
  program
    .command('schema')
    .summary("print a kind's JSON Schema, for editors")
    .description("Prints a JSON Schema for a kind's manifests, with which an editor completes and checks them.")
    .argument('<kind>', 'the kind, its plural or a short name, in any letter case')
    .action((name: string) => {
      printJson(editorSchema(operatorNamed(operators, name)));
    });
}
