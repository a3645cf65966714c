import { type Finding, problem, quote, warning } from '../base/findings.ts';
import type { Path } from '../base/json.ts';
import { canonicalQuantity } from '../kube/quantity.ts';
import { checkFormat, formats } from '../schema/formats.ts';
import type { Env, EnvFrom } from './fields.ts';
import { checkUniqueNames } from './rules.ts';

type ValueFrom = NonNullable<Env[number]['valueFrom']>;

const POD_FIELDS = [
  ...['metadata.name', 'metadata.namespace', 'metadata.uid', 'spec.nodeName', 'spec.serviceAccountName'],
  ...['status.hostIP', 'status.hostIPs', 'status.podIP', 'status.podIPs'],
];
const CONTAINER_AMOUNT = /^(?:limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.+)$/;

/** `taken` holds the variables that the kind sets itself, each with what ends the message. */
export function* checkEnv(env: Env = [], path: Path, taken?: ReadonlyMap<string, string>): Iterable<Finding> {
  yield* checkUniqueNames(env, path);
  for (const [index, { name, value = '', valueFrom }] of env.entries()) {
    const how = taken?.get(name);
    if (how !== undefined) yield problem([...path, index, 'name'], `${name} is already set${how}`, 'Duplicate');
    if (valueFrom === undefined) continue;
    if (value !== '') yield problem([...path, index], 'must have either value or valueFrom, not both', 'Inconsistent');
    yield* checkSource(valueFrom, [...path, index, 'valueFrom']);
  }
}

function* checkSource(valueFrom: ValueFrom, path: Path): Iterable<Finding> {
  if (Object.keys(valueFrom).length !== 1) {
    yield problem(
      path,
      'must have exactly one of secretKeyRef, configMapKeyRef, fieldRef and resourceFieldRef',
      'Inconsistent',
    );
  }
  const { fieldRef, resourceFieldRef } = valueFrom;
  if (fieldRef !== undefined && !isPodField(fieldRef.fieldPath)) {
    const expected = `${POD_FIELDS.join(', ')}, metadata.labels['KEY'] or metadata.annotations['KEY']`;
    yield problem([...path, 'fieldRef', 'fieldPath'], `must be one of ${expected}`, 'NotSupported');
  }
  if (resourceFieldRef !== undefined) yield* checkAmount(resourceFieldRef, [...path, 'resourceFieldRef']);
}

function isPodField(fieldPath: string): boolean {
  const [, map, key = ''] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(fieldPath) ?? [];
  if (map === undefined) return POD_FIELDS.includes(fieldPath);
  return formats[map === 'labels' ? 'labelKey' : 'annotationKey'].test(key);
}

function* checkAmount(ref: NonNullable<ValueFrom['resourceFieldRef']>, path: Path): Iterable<Finding> {
  const [, name] = CONTAINER_AMOUNT.exec(ref.resource) ?? [];
  if (name === undefined) {
    yield problem([...path, 'resource'], 'must name a request or limit, such as limits.memory', 'NotSupported');
    return;
  }
  const [units, examples] = name === 'cpu' ? [/^(?:0|1m?)$/, '1 or 1m'] : [/^(?:0|1k?|1Ki|1[MGTPE]i?)$/, '1 or 1Mi'];
  if (!units.test(canonicalQuantity(ref.divisor ?? '1'))) {
    yield problem([...path, 'divisor'], `must be a single unit, such as ${examples}`, 'BadFormat');
  }
}

/** Metacontroller keeps the order of a running workload's variables and puts new ones last, whatever the spec says. */
export function* checkEnvOrder(env: Env = [], old: Env = [], path: Path): Iterable<Finding> {
  const applied = new Map<string, number>();
  for (const { name } of [...old, ...env]) if (!applied.has(name)) applied.set(name, applied.size);
  const earlier = new Set<string>();
  for (const [index, { name, value = '' }] of env.entries()) {
    for (const [, used = ''] of value.matchAll(/\$\(([^()]+)\)/g)) {
      if (!earlier.has(used) || (applied.get(used) ?? 0) < (applied.get(name) ?? 0)) continue;
      const remedy = `remove ${quote(name)}, apply, then add it again`;
      yield warning(
        [...path, index],
        `cannot expand ${quote(used)}, which running pods get later; ${remedy}`,
        'NoEffect',
      );
    }
    earlier.add(name);
  }
}

export function* checkEnvFrom(envFrom: EnvFrom = [], path: Path): Iterable<Finding> {
  for (const [index, { prefix = '', secretRef, configMapRef }] of envFrom.entries()) {
    if ((secretRef === undefined) === (configMapRef === undefined)) {
      yield problem([...path, index], 'must have exactly one of secretRef and configMapRef', 'Inconsistent');
    }
    if (prefix !== '') yield* checkFormat(prefix, 'envName', [...path, index, 'prefix']);
  }
}
