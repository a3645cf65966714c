// What the API server demands of a pod's parts beyond their schema. It would refuse the child, and a hook is never told.
import { type Finding, problem, quote } from '../base/findings.ts';
import { type Path, valueAt } from '../base/json.ts';
import { canonicalQuantity, compareQuantities, quantityValue } from '../kube/quantity.ts';
import { checkFormat } from '../schema/formats.ts';
import type { Resources, Tolerations } from './fields.ts';

/** Metacontroller merges lists by name, so a repeated one would silently swallow the other. */
export function* checkUnique(names: readonly string[], pathOf: (index: number) => Path): Iterable<Finding> {
  const seen = new Set<string>();
  for (const [index, name] of names.entries()) {
    if (seen.has(name)) yield problem(pathOf(index), `${quote(name)} is listed twice`, 'Duplicate');
    seen.add(name);
  }
}

export function checkUniqueNames(items: readonly { name: string }[] = [], path: Path): Iterable<Finding> {
  const names = items.map(({ name }) => name);
  return checkUnique(names, (index) => [...path, index, 'name']);
}

const OVERCOMMITTABLE = new Set(['cpu', 'memory', 'ephemeral-storage']);

export function* checkResources(resources: Resources = {}, path: Path): Iterable<Finding> {
  const { requests = {}, limits = {} } = resources;
  for (const [section, amounts] of Object.entries({ requests, limits })) {
    for (const [name, amount] of Object.entries(amounts)) {
      const message = amountProblem(name, amount);
      if (message !== undefined) yield problem([...path, section, name], message);
    }
  }
  for (const [name, request] of Object.entries(requests)) {
    const message = requestProblem(name, request, valueAt(limits, [name]) as string | undefined);
    if (message !== undefined) yield problem([...path, 'requests', name], message, 'Inconsistent');
  }
}

function isExtended(name: string): boolean {
  return name.includes('/') && !name.includes('kubernetes.io/');
}

function amountProblem(name: string, amount: string): string | undefined {
  if (isExtended(name)) return Number.isInteger(quantityValue(amount)) ? undefined : 'must be a whole number';
  if (OVERCOMMITTABLE.has(name) || name.startsWith('hugepages-') || name.includes('/')) return undefined;
  return 'is not a resource; use cpu, memory, ephemeral-storage, hugepages-<size> or a name like example.com/gpu';
}

function requestProblem(name: string, request: string, limit: string | undefined): string | undefined {
  const order = limit === undefined ? undefined : compareQuantities(request, limit);
  if (isExtended(name) || name.startsWith('hugepages-')) return order === 0 ? undefined : 'must have an equal limit';
  if (limit === undefined || order !== 1) return undefined;
  return `${canonicalQuantity(request)} is above the limit of ${canonicalQuantity(limit)}`;
}

export function* checkTolerations(tolerations: Tolerations = [], path: Path): Iterable<Finding> {
  for (const [index, { key = '', operator, value = '', effect, tolerationSeconds }] of tolerations.entries()) {
    const at = (name: string): Path => [...path, index, name];
    if (key !== '') yield* checkFormat(key, 'labelKey', at('key'));
    if (key === '' && operator !== 'Exists')
      yield problem(at('operator'), 'must be Exists when there is no key', 'Inconsistent');
    if (operator === 'Exists' && value !== '')
      yield problem(at('value'), 'must be empty with the operator Exists', 'Inconsistent');
    if (tolerationSeconds !== undefined && effect !== 'NoExecute') {
      yield problem(at('effect'), 'must be NoExecute when tolerationSeconds is set', 'Inconsistent');
    }
  }
}
