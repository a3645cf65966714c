// The files of access rules and resource groups. A bad one stops the coordinator, or fails every query.
import {
  type Finding,
  isRecord,
  type JsonRecord,
  listAt,
  parseOrNothing,
  type Path,
  problem,
  quote,
  sortedEntries,
  textAt,
  valueAt,
  warning,
} from '../../../kit/index.ts';
import type { Rule, Topology } from '../topology.ts';

export const jsonFileRules: readonly Rule[] = [accessRules, resourceGroups];

const NOT_AN_OBJECT = 'must be a JSON object, with no comments and no comma after a last item';

const isObjectList = (value: unknown): value is JsonRecord[] => Array.isArray(value) && value.every(isRecord);

function* accessRules({ spec, distribution: { product, server } }: Topology): Iterable<Finding> {
  if (spec.accessControl === undefined || server === undefined) return;
  const path = ['spec', 'accessControl', 'rules'];
  const rules = parseOrNothing(spec.accessControl.rules);
  if (!isRecord(rules)) {
    yield problem(path, NOT_AN_OBJECT, 'BadFormat');
    return;
  }
  for (const [name, list] of sortedEntries(rules)) {
    if (!server.ruleLists.includes(name)) {
      yield problem(
        path,
        `${quote(name)} is not one of ${product}'s lists: ${server.ruleLists.join(', ')}`,
        'NotSupported',
      );
    } else if (!isObjectList(list)) yield problem(path, `${name} must be a list of objects`, 'BadFormat');
  }
}

const GROUPS: Path = ['spec', 'resourceGroups'];
/** Far beyond any use, and within the stack. */
const MAX_DEPTH = 32;

function* resourceGroups({ spec, distribution: { server }, release }: Topology): Iterable<Finding> {
  if (spec.resourceGroups === undefined || server === undefined) return;
  const file = parseOrNothing(spec.resourceGroups);
  if (!isRecord(file)) {
    yield problem(GROUPS, NOT_AN_OBJECT, 'BadFormat');
    return;
  }
  const { rootGroups, selectors } = file;
  if (!isObjectList(rootGroups) || !isObjectList(selectors) || selectors.length === 0) {
    yield problem(GROUPS, 'must have rootGroups and selectors, each a list of at least one object', 'Required');
    return;
  }
  const { optionalGroupMemorySince: since } = server;
  const needed = ['name', 'maxQueued', ...(since !== undefined && release >= since ? [] : ['softMemoryLimit'])];
  const groups = new Map(groupsIn(rootGroups));
  for (const [name, group] of groups) yield* checkGroup(name, group, needed);
  for (const [index, selector] of selectors.entries()) {
    const name = textAt(selector, 'group') ?? '';
    if (groups.has(name)) continue;
    yield problem(GROUPS, `selectors[${index}] names the group ${quote(name)}, which is not defined`, 'NotFound');
  }
  if (!selectors.some(matchesEveryQuery)) {
    const message = 'has no selector with only a group, so a query that matches none of them fails';
    yield warning(GROUPS, message, 'AvailabilityRisk');
  }
}

function* checkGroup(name: string, group: JsonRecord, needed: readonly string[]): Iterable<Finding> {
  // maxRunning is the older name of this limit.
  const limit = 'maxRunning' in group ? [] : ['hardConcurrencyLimit'];
  const lacking = [...needed, ...limit].filter((key) => !(key in group));
  if (lacking.length > 0) yield problem(GROUPS, `the group ${quote(name)} needs ${lacking.join(' and ')}`, 'Required');
}

/** Each group under its dotted name. */
function* groupsIn(groups: readonly unknown[], parents: readonly string[] = []): Iterable<[string, JsonRecord]> {
  if (parents.length > MAX_DEPTH) return;
  for (const group of groups.filter(isRecord)) {
    const names = [...parents, textAt(group, 'name') ?? ''];
    yield [names.join('.'), group];
    yield* groupsIn(listAt(group, ['subGroups']), names);
  }
}

function matchesEveryQuery(selector: JsonRecord): boolean {
  return Object.keys(selector).every((key) => key === 'group' || (key === 'user' && valueAt(selector, [key]) === '.*'));
}
