import { type Command, InvalidArgumentError, Option } from 'commander';
import { KeelhookError } from '../kit/base/errors.ts';
import { quote } from '../kit/base/findings.ts';
import { type InstallConfig, installConfigOf, REGISTRY_PREFIX } from '../kit/contract/install-config.ts';
import { type Operator, withSettings } from '../kit/contract/operator.ts';
import { isPolicy, operatorsIn, policiesIn, type Policy, type Served } from '../kit/contract/policy.ts';
import { whyUnlimited } from '../kit/contract/scope.ts';
import { formats } from '../kit/schema/formats.ts';
import { asNode, propertyNode, type SchemaNode } from '../kit/schema/node.ts';
import { commaList } from './options.ts';

interface Assignment {
  readonly operator: string;
  readonly key: string;
  readonly text: string;
}

/** The flags that say which operators a command works with, and how they are set up. */
export interface SelectionFlags extends InstallConfig {
  readonly operators?: readonly string[];
  readonly set?: readonly Assignment[];
}

type Choice = keyof SelectionFlags;

/** All that is chosen for an installation: the flag, its help, and how its text is read. */
const CHOICES: Record<Choice, [string, string, (text: string, earlier: never) => unknown]> = {
  operators: ['--operators <names>', 'only these operators and policies, separated by commas', parseOperators],
  set: ['--set <settings>', 'install settings as OPERATOR.KEY=VALUE, separated by commas', parseAssignments],
  namespaces: ['--namespaces <names>', 'serve only these namespaces, separated by commas', namesOf('dnsLabel')],
  registryPrefix: ['--registry-prefix <prefix>', 'pull every image from under this prefix', parsePrefix],
  pullSecrets: [
    '--pull-secrets <names>',
    'image pull Secrets for every pod, separated by commas',
    namesOf('objectName'),
  ],
  runAs: ['--run-as <who>', 'fixed, or platform to leave uids and gids to OpenShift', parseRunAs],
};

/** Those that change a parent's children. */
export const CHILD_CHOICES: readonly Choice[] = ['set', 'registryPrefix', 'pullSecrets', 'runAs'];

export function choiceOptions(choices: readonly Choice[] = Object.keys(CHOICES) as Choice[]): Option[] {
  return choices.map((choice) => {
    const [flags, description, parse] = CHOICES[choice];
    const option = new Option(flags, description).argParser((text, earlier) => parse(text, earlier as never));
    return choice === 'operators' ? option : option.env(variableOf(option));
  });
}

export function addChoices(command: Command, choices?: readonly Choice[]): Command {
  for (const option of choiceOptions(choices)) command.addOption(option);
  return command;
}

/** Empty text names none, which narrows nothing. */
function parseOperators(text: string, earlier: readonly string[] = []): readonly string[] {
  return text === '' ? earlier : commaList(text, earlier);
}

function parsePrefix(text: string): string {
  const prefix = text.replace(/\/+$/, '');
  if (prefix === '' || REGISTRY_PREFIX.test(prefix)) return prefix;
  throw new InvalidArgumentError('It must be a host and perhaps a path, such as registry.example.com/mirror.');
}

function parseRunAs(text: string): InstallConfig['runAs'] {
  if (text === 'platform') return text;
  if (text === 'fixed' || text === '') return 'fixed';
  throw new InvalidArgumentError('It must be fixed or platform.');
}

export function variableOf(option: Option): string {
  return `KEELHOOK_${option.name().toUpperCase().replaceAll('-', '_')}`;
}

/** Empty text is an empty list, with which `install` clears an earlier choice. */
function namesOf(format: 'dnsLabel' | 'objectName'): (text: string, earlier?: readonly string[]) => string[] {
  return (text, earlier) => {
    const names = text === '' ? [] : commaList(text, earlier);
    if (names.every(formats[format].test)) return [...new Set(names)].sort();
    throw new InvalidArgumentError(`Each must be ${formats[format].expected}.`);
  };
}

function parseAssignments(list: string, earlier: readonly Assignment[] = []): Assignment[] {
  const assignments = commaList(list)
    .filter(Boolean)
    .map((item) => {
      const [, operator, key, text] = /^([^.=]+)\.([^=]+)=(.*)$/.exec(item) ?? [];
      if (operator !== undefined && key !== undefined && text !== undefined) return { operator, key, text };
      throw new InvalidArgumentError('Each must be OPERATOR.KEY=VALUE.');
    });
  return [...earlier, ...assignments];
}

export function selectOperators(all: readonly Served[], flags: SelectionFlags): Operator[] {
  return operatorsIn(selectServed(all, flags));
}

export function selectPolicies(all: readonly Served[], flags: SelectionFlags): Policy[] {
  return policiesIn(selectServed(all, flags));
}

/** The operators and the policies that the flags choose, set up as they say. */
export function selectServed(all: readonly Served[], flags: SelectionFlags): Served[] {
  const { operators = [], set = [] } = flags;
  const known = [...new Set(all.map(({ definition }) => definition.name))];
  const unknown = [...operators, ...set.map(({ operator }) => operator)].find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new KeelhookError('InvalidConfiguration', `the operator "${unknown}" is not one of ${known.join(', ')}`);
  }
  const kinds = operatorsIn(all);
  const stray = set.find(({ operator }) => kinds.every(({ definition }) => definition.name !== operator));
  if (stray !== undefined) {
    throw new KeelhookError('InvalidConfiguration', `--set: ${stray.operator} is a policy, and has no settings`);
  }
  const chosen = all.filter(({ definition }) => operators.length === 0 || operators.includes(definition.name));
  const cause = installConfigOf(flags).namespaces && whyUnlimited(operatorsIn(chosen));
  if (cause !== undefined) {
    throw new KeelhookError('InvalidConfiguration', `--namespaces: ${cause}; leave it out of --operators`);
  }
  return chosen.map((item) => ({
    ...(isPolicy(item) ? item : configure(item, set, kinds)),
    site: installConfigOf(flags),
  }));
}

function configure(operator: Operator, assignments: readonly Assignment[], all: readonly Operator[]): Operator {
  const system = all.filter(({ definition }) => definition.name === operator.definition.name);
  // A key goes to the kinds of the system that have it. One that none has goes to all, to be refused.
  const isOwn = (key: string): boolean =>
    settingOf(operator, key) !== undefined || system.every((kind) => settingOf(kind, key) === undefined);
  const own = assignments.filter(
    (assignment) => assignment.operator === operator.definition.name && isOwn(assignment.key),
  );
  if (own.length === 0) return operator;
  return withSettings(operator, Object.fromEntries(own.map(({ key, text }) => [key, typed(operator, key, text)])));
}

/** Text that does not fit the setting's type stays text, for the schema to refuse. */
function typed(operator: Operator, key: string, text: string): unknown {
  const type = settingOf(operator, key)?.type;
  if (type === 'boolean' && (text === 'true' || text === 'false')) return text === 'true';
  if (type === 'number' && /^-?\d*\.?\d+(?:e[-+]?\d+)?$/i.test(text)) return Number(text);
  return type === 'integer' && /^-?\d+$/.test(text) ? Number(text) : text;
}

function settingOf({ definition: { settings } }: Operator, key: string): SchemaNode | undefined {
  return settings && propertyNode(asNode(settings.schema), key);
}

/** By its kind, plural or a short name, as kubectl finds it. */
export function operatorNamed(all: readonly Operator[], name: string): Operator {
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
