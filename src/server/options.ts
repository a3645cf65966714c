// The options of `keelhook/server`. They may come from plain JavaScript, so no compiler has checked them.
import { KeelhookError } from '../kit/base/errors.ts';
import { type Problem, problem, summarize } from '../kit/base/findings.ts';
import { isList, isRecord, type JsonRecord, textAt, valueAt } from '../kit/base/json.ts';
import { type InstallConfig, REGISTRY_PREFIX } from '../kit/contract/install-config.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { isPolicy, type Policy } from '../kit/contract/policy.ts';
import { whyUnlimited } from '../kit/contract/scope.ts';
import { formats } from '../kit/schema/formats.ts';
import { closestName } from '../kit/schema/suggest.ts';
import type { Logger } from './logger.ts';

/** `namespaces`, `registryPrefix`, `pullSecrets` and `runAs` are what the flags of those names are to `serve`. */
export interface ServerOptions extends InstallConfig {
  /** The kinds to serve. The built-in ones are `operators` of `keelhook`, and none is served unless listed. */
  readonly operators?: readonly Operator[] | undefined;
  readonly policies?: readonly Policy[] | undefined;
  /** What hook calls and `/metrics` must present; two during a rotation. With none, they are all refused. */
  readonly token?: string | readonly string[] | undefined;
  /** The path of a kubeconfig, or its text. By default the pod's service account, if this is a pod. */
  readonly kubeconfig?: string | { readonly text: string } | undefined;
  /** Gets one line for each call. By default the plugin logs to its app, and the handler to standard error. */
  readonly logger?: Logger | undefined;
}

export interface HandlerOptions extends ServerOptions {
  /** The path that all routes are under, such as `/api/keelhook`. */
  readonly prefix?: string | undefined;
}

/** Says what is wrong with a value, if anything is. It never repeats the value, which may be a secret. */
export type Rule = (value: unknown) => string | undefined;

const must =
  (expected: string, test: (value: unknown) => boolean): Rule =>
  (value) =>
    test(value) ? undefined : `must be ${expected}`;
const isText = (value: unknown): value is string => typeof value === 'string';
const listOf = (test: (item: unknown) => boolean) => (value: unknown) => isList(value) && value.every(test);
const names = (format: 'dnsLabel' | 'objectName'): Rule =>
  must(
    `a list, each item ${formats[format].expected}`,
    listOf((item) => isText(item) && formats[format].test(item)),
  );

const RULES: Record<keyof ServerOptions, Rule> = {
  operators: must(
    'a list of what defineOperator() returns',
    listOf((item) => typeof valueAt(item, ['readSpec']) === 'function'),
  ),
  policies: must('a list of what definePolicy() returns', listOf(isPolicy)),
  token: must('a string, or a list of strings', (value) => isText(value) || listOf(isText)(value)),
  // The error about a missing file names it, so a kubeconfig's text must never pass for a path.
  kubeconfig: must('the path of a file, or { text } with what such a file holds', (value) =>
    isText(value) ? !/[\n{]/.test(value) && value.length <= 1024 : textAt(value, 'text') !== undefined,
  ),
  logger: must('an object with the methods info, warn and error', (value) =>
    ['info', 'warn', 'error'].every((level) => typeof (value as JsonRecord | null)?.[level] === 'function'),
  ),
  namespaces: names('dnsLabel'),
  registryPrefix: must(
    'a host and perhaps a path, such as registry.example.com/mirror',
    (value) => isText(value) && (value === '' || REGISTRY_PREFIX.test(value)),
  ),
  pullSecrets: names('objectName'),
  runAs: must('fixed or platform', (value) => value === 'fixed' || value === 'platform'),
};

export const HANDLER_RULES: Record<keyof HandlerOptions, Rule> = {
  ...RULES,
  prefix: must('a path, such as /api/keelhook', (value) => isText(value) && /^(?:\/[-\w.~]+)*\/?$/.test(value)),
};

const forFastify: Rule = () => undefined;
export const PLUGIN_RULES = { ...RULES, prefix: forFastify, logLevel: forFastify, logSerializers: forFastify };

export function checkOptions(subject: string, options: unknown, rules: Readonly<Record<string, Rule>>): void {
  const misfits = isRecord(options) ? [...checkEach(options, rules)] : [problem(['options'], 'must be an object')];
  const problems = misfits.length > 0 ? misfits : [...checkServed(options as ServerOptions)];
  if (problems.length > 0) throw new KeelhookError('InvalidConfiguration', `${subject}: ${summarize(problems)}`);
}

function* checkEach(options: JsonRecord, rules: Readonly<Record<string, Rule>>): Iterable<Problem> {
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(rules, name)) {
      const meant = closestName(name, Object.keys(rules));
      yield problem([name], `is not an option${meant === undefined ? '' : `; did you mean ${meant}?`}`, 'UnknownField');
      continue;
    }
    const message = value === undefined ? undefined : rules[name]?.(value);
    if (message !== undefined) yield problem([name], message);
  }
}

function* checkServed({ operators = [], policies = [], namespaces = [] }: ServerOptions): Iterable<Problem> {
  const unlimited = namespaces.length > 0 ? whyUnlimited(operators) : undefined;
  if (unlimited !== undefined) yield problem(['namespaces'], unlimited);
  if (operators.length + policies.length === 0)
    yield problem(['operators'], 'must list a kind, unless policies lists a policy');
  for (const [index, operator] of operators.entries()) {
    const malformation = textAt(operator, 'malformation');
    if (malformation !== undefined) yield problem(['operators', index], malformation);
    const { id } = operator;
    const first = operators.findIndex((other) => other.id === id);
    if (first < index) yield problem(['operators', index], `has the same routes as operators[${first}], for ${id}`);
  }
  for (const [index, { definition }] of policies.entries()) {
    const first = policies.findIndex((other) => other.definition.name === definition.name);
    if (first < index)
      yield problem(['policies', index], `has the same name as policies[${first}], ${definition.name}`);
  }
}
