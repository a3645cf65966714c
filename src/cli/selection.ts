import { InvalidArgumentError, Option } from 'commander';
import { KeelhookError } from '../kit/errors.ts';
import { type Operator, withSettings } from '../kit/operator.ts';
import { asNode, propertyNode } from '../kit/schema/node.ts';
import { commaList } from './options.ts';

interface Assignment {
  readonly operator: string;
  readonly key: string;
  readonly text: string;
}

/** The flags that say which operators a command works with, and how they are set up. */
export interface SelectionFlags {
  readonly operators?: readonly string[];
  readonly set?: readonly Assignment[];
}

export function operatorsOption(): Option {
  return new Option('--operators <names>', 'only these operators, separated by commas').argParser(commaList);
}

export function setOption(): Option {
  const description = 'install settings as OPERATOR.KEY=VALUE, separated by commas';
  return new Option('--set <settings>', description).env('KEELHOOK_SET').argParser(parseAssignments);
}

function parseAssignments(list: string, earlier: readonly Assignment[] = []): Assignment[] {
  const assignments = commaList(list).map((item) => {
    const [, operator, key, text] = /^([^.=]+)\.([^=]+)=(.*)$/.exec(item) ?? [];
    if (operator !== undefined && key !== undefined && text !== undefined) return { operator, key, text };
    throw new InvalidArgumentError('Each must be OPERATOR.KEY=VALUE.');
  });
  return [...earlier, ...assignments];
}

export function selectOperators(all: readonly Operator[], { operators, set = [] }: SelectionFlags): Operator[] {
  const known = [...new Set(all.map(({ definition }) => definition.name))];
  const unknown = [...(operators ?? []), ...set.map(({ operator }) => operator)].find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new KeelhookError('InvalidConfiguration', `the operator "${unknown}" is not one of ${known.join(', ')}`);
  }
  return all
    .filter(({ definition }) => operators?.includes(definition.name) ?? true)
    .map((operator) => configure(operator, set));
}

function configure(operator: Operator, assignments: readonly Assignment[]): Operator {
  const own = assignments.filter((assignment) => assignment.operator === operator.definition.name);
  if (own.length === 0) return operator;
  return withSettings(operator, Object.fromEntries(own.map(({ key, text }) => [key, typed(operator, key, text)])));
}

/** Text that does not fit the setting's type stays text, for the schema to refuse. */
function typed({ definition: { settings } }: Operator, key: string, text: string): unknown {
  const type = settings && propertyNode(asNode(settings.schema), key)?.type;
  if (type === 'boolean' && (text === 'true' || text === 'false')) return text === 'true';
  return type === 'integer' && /^-?\d+$/.test(text) ? Number(text) : text;
}
