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

function operatorNamed(all: readonly Operator[], name: string): Operator {
  const operators = all.filter(({ decorates }) => decorates === undefined);
  const fullName = ({ definition: { resource } }: Operator): string => `${resource.plural}.${resource.group}`;
  const found = operators.filter((operator) => {
    const { kind, plural, shortNames = [] } = operator.definition.resource;
    return [kind.toLowerCase(), plural, fullName(operator), ...shortNames].includes(name.toLowerCase());
  });
  const [only] = found;
  if (only !== undefined && found.length === 1) return only;
  const cause = only
    ? `may be ${found.map(fullName).join(' or ')}; give one of those`
    : `is not one of ${operators.map(({ type }) => type.kind).join(', ')}`;
  throw new KeelhookError('InvalidConfiguration', `the kind ${quote(name)} ${cause}`);
}
