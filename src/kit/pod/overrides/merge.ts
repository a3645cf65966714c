// kubectl's strategic merge, for a pod template. It differs in two ways. New items go last, where Metacontroller would
// put them in a running workload anyway. And what kubectl would drop or pass on unread is applied, or is a finding.
import { type Finding, problem, quote, warning } from '../../base/findings.ts';
import { isList, isRecord, type JsonRecord, listAt, type Path, setOwn, valueAt } from '../../base/json.ts';
import { closestName } from '../../schema/suggest.ts';
import { fieldIn, fieldNames, isBlock, type PodField, readScalar, TEMPLATE, wrongType } from './fields.ts';

export interface Merge {
  /** Without the values that have a finding. */
  readonly template: JsonRecord;
  /** Their paths start inside the overrides. */
  readonly findings: readonly Finding[];
  /** The nulls that removed something. */
  readonly removals: readonly Path[];
}

interface Place {
  readonly field: PodField;
  readonly path: Path;
  readonly notes: { readonly findings: Finding[]; readonly removals: Path[] };
}

const [PATCH, RETAIN] = ['$patch', '$retainKeys'];
const MAX_SUGGESTIONS = 100;
/** The time that the schema's check takes grows with the square of a list's faults. */
const MAX_ITEMS = 1000;

/** Changes neither argument, and takes any JSON. */
export function mergeTemplate(base: object, overrides: object): Merge {
  const notes: Place['notes'] = { findings: [], removals: [] };
  return { template: mergeRecord(base, overrides as JsonRecord, { field: TEMPLATE, path: [], notes }), ...notes };
}

function mergeValue(base: unknown, patch: unknown, place: Place): unknown {
  const { field, path, notes } = place;
  const refuse = (finding: Finding): unknown => {
    notes.findings.push(finding);
    return base;
  };
  if (isList(patch) && patch.length > MAX_ITEMS) {
    return refuse(problem(path, `must have at most ${MAX_ITEMS} items`, 'TooLarge'));
  }
  if (field.holder === 'list') return isList(patch) ? mergeList(base, patch, place) : refuse(wrongType(path, 'a list'));
  if (field.holder === 'map' || isBlock(field)) {
    return isRecord(patch) ? mergeRecord(base, patch, place) : refuse(wrongType(path, 'a map'));
  }
  if (patch === null) return refuse(problem(path, 'must not be null', 'WrongType'));
  const read = readScalar(field, patch, path);
  return 'value' in read ? read.value : refuse(read);
}

function mergeRecord(base: unknown, patch: JsonRecord, place: Place): JsonRecord {
  const { field, path, notes } = place;
  const merged = keptBy(patch, isRecord(base) ? base : {}, place);
  if (patch[PATCH] === 'delete') return merged;
  const problemsBefore = notes.findings.length;
  for (const [key, value] of Object.entries(patch)) {
    if (key === PATCH || key === RETAIN || value === undefined) continue;
    const [inner, at] = [key.startsWith('$') ? undefined : fieldIn(field, key), [...path, key]];
    if (value === null) {
      if (valueAt(merged, [key]) !== undefined) notes.removals.push(at);
      Reflect.deleteProperty(merged, key);
    } else if (inner === undefined) notes.findings.push(unknownField(key, place));
    else setOwn(merged, key, mergeValue(valueAt(merged, [key]), value, { field: inner, path: at, notes }));
  }
  const faulted = new Set(notes.findings.slice(problemsBefore).map((found) => found.path[path.length]));
  const missing = missingFields(merged, field).filter((key) => !faulted.has(key));
  notes.findings.push(...missing.map((key) => problem([...path, key], 'is required', 'Required')));
  return merged;
}

function missingFields(block: JsonRecord, field: PodField): string[] {
  const isEmpty = (key: string): boolean => block[key] === undefined || (block[key] === '' && key !== 'value');
  return fieldNames(field).filter((key) => isEmpty(key) && fieldIn(field, key)?.isRequired === true);
}

/** A copy of what the directives of `patch` leave of `base`. */
function keptBy(patch: JsonRecord, base: JsonRecord, { path, notes }: Place): JsonRecord {
  const [directive, retained] = [patch[PATCH] ?? undefined, patch[RETAIN] ?? undefined];
  if (directive === 'replace' || directive === 'delete') return {};
  if (directive !== undefined) {
    notes.findings.push(problem([...path, PATCH], 'must be replace or delete', 'NotSupported'));
  }
  if (retained === undefined) return { ...base };
  const kept = new Set(isList(retained) ? retained : []);
  const unlisted = Object.keys(patch).find((key) => key !== RETAIN && patch[key] !== null && !kept.has(key));
  if (!isList(retained)) notes.findings.push(wrongType([...path, RETAIN], 'a list'));
  else if (unlisted !== undefined) {
    notes.findings.push(problem([...path, RETAIN], `must also list ${quote(unlisted)}`, 'Inconsistent'));
  }
  return Object.fromEntries(Object.entries(base).filter(([key]) => kept.has(key)));
}

function unknownField(key: string, { field, path, notes }: Place): Finding {
  const at = [...path, key];
  if (key.startsWith('$')) return problem(at, `is not supported; only ${PATCH} and ${RETAIN} are`, 'NotSupported');
  const meant = notes.findings.length < MAX_SUGGESTIONS ? closestName(key, fieldNames(field)) : undefined;
  const suggestion = meant === undefined ? '' : `; did you mean ${meant}?`;
  return warning(at, `unknown field; it is kept, but has no effect${suggestion}`, 'UnknownField');
}

function mergeList(base: unknown, patch: readonly unknown[], { field, path, notes }: Place): unknown[] {
  const { mergeKey } = field;
  const placeOf = (index: number): Place => ({ field: { type: field.type }, path: [...path, index], notes });
  const items = [...patch.entries()].filter(([, item]) => !replacesList(item));
  if (mergeKey === undefined) return items.map(([index, item]) => mergeValue(undefined, item, placeOf(index)));

  const merged = items.length < patch.length ? [] : [...listAt(base, [])];
  const positions = new Map(merged.map((item, position) => [valueAt(item, [mergeKey]), position]));
  const seen = new Set<unknown>();
  for (const [index, item] of items) {
    const [id, at] = [valueAt(item, [mergeKey]) ?? undefined, [...path, index]];
    const position = positions.get(id) ?? merged.length;
    const fault = isRecord(item) ? itemFault(item, id, seen, [...at, mergeKey]) : wrongType(at, 'a map');
    seen.add(id);
    if (fault !== undefined) notes.findings.push(fault);
    else if (valueAt(item, [PATCH]) !== 'delete') merged[position] = mergeValue(merged[position], item, placeOf(index));
    else if (positions.has(id)) merged[position] = undefined;
    else notes.findings.push(warning(at, 'has no effect; there is no such item to delete', 'NoEffect'));
  }
  return merged.filter((item) => item !== undefined);
}

function replacesList(item: unknown): boolean {
  return isRecord(item) && item[PATCH] === 'replace' && Object.keys(item).length === 1;
}

function itemFault(item: JsonRecord, id: unknown, seen: ReadonlySet<unknown>, keyPath: Path): Finding | undefined {
  if (id === undefined) return problem(keyPath, 'is required', 'Required');
  if (seen.has(id)) return problem(keyPath, 'is the same as in an earlier item', 'Duplicate');
  if (item[PATCH] !== 'replace') return undefined;
  // kubectl would take the item for the list's own directive, and empty the list.
  const message = `replaces a whole list, and must be an item by itself; to replace one item, use ${RETAIN}`;
  return problem([...keyPath.slice(0, -1), PATCH], message, 'Inconsistent');
}

/** Where the overrides have, or would have, what stands at `path` in `template`. */
export function placeIn(overrides: object, template: object, path: Path): Path {
  const found: Path[number][] = [];
  let field: PodField | undefined = TEMPLATE;
  for (const [depth, key] of path.entries()) {
    const holder = valueAt(overrides, found);
    if (!isRecord(holder) && !isList(holder)) break;
    const own: Path[number] = isList(holder)
      ? indexIn(holder, valueAt(template, path.slice(0, depth + 1)), key, field)
      : key;
    if (own === -1) break;
    found.push(own);
    field &&= fieldIn(field, key);
  }
  return found;
}

function indexIn(list: readonly unknown[], item: unknown, index: Path[number], field?: PodField): Path[number] {
  const { mergeKey } = field ?? {};
  if (mergeKey === undefined) return index;
  return list.findIndex((other) => valueAt(other, [mergeKey]) === valueAt(item, [mergeKey]));
}
