import type { Command } from 'commander';
import { KeelhookError } from '../../kit/base/errors.ts';
import { quote } from '../../kit/base/findings.ts';
import type { Operator } from '../../kit/contract/operator.ts';
import { editorSchema } from '../../preview/editor-schema.ts';
import { printJson } from '../output.ts';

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

function operatorNamed(operators: readonly Operator[], name: string): Operator {
  const found = operators.find(({ definition: { resource } }) => {
    const { kind, plural, group, shortNames = [] } = resource;
    return [kind.toLowerCase(), plural, `${plural}.${group}`, ...shortNames].includes(name.toLowerCase());
  });
  if (found !== undefined) return found;
  const kinds = operators.map(({ type }) => type.kind).join(', ');
  throw new KeelhookError('InvalidConfiguration', `the kind ${quote(name)} is not one of ${kinds}`);
}
