// The data structures' part of hazelcast.yaml, which is what outlasts a restart of all members.
import {
  compareText,
  isProblem,
  isRecord,
  isTerminating,
  type JsonRecord,
  type KubeObject,
  type ObjectSet,
  sameJson,
  valueAt,
} from '../../../kit/index.ts';
import { appliedSpec, nameInHazelcast, type StructureKind } from './kind.ts';
import { structureKinds } from './kinds.ts';
import type { CommonSpec, Structure } from './schema.ts';
import { checkSpec } from './validate.ts';

export function structuresOf(cluster: string, kind: StructureKind, related: ObjectSet): KubeObject[] {
  return related.list(kind.type).filter((object) => valueAt(object, ['spec', 'hazelcastResourceName']) === cluster);
}

export function structureSections(cluster: string, related: ObjectSet): JsonRecord {
  const sections = structureKinds.map(
    (kind) => [kind.section, entriesOf(kind, structuresOf(cluster, kind, related))] as const,
  );
  return Object.fromEntries(sections.filter(([, entries]) => entries.size > 0));
}

/** Of two with one name the older wins, as it is the one that the members took. */
function entriesOf(kind: StructureKind, objects: readonly KubeObject[]): Map<string, JsonRecord> {
  const created = ({ metadata }: KubeObject): string => metadata.creationTimestamp ?? '';
  const entries = new Map<string, JsonRecord>();
  for (const object of objects.toSorted((a, b) => compareText(created(a), created(b)))) {
    const spec = candidateSpecs(kind, object).find((candidate) => candidate && isSound(kind, candidate));
    if (spec === undefined) continue;
    const name = nameInHazelcast({ metadata: object.metadata, spec });
    if (!entries.has(name)) entries.set(name, kind.entry(spec));
  }
  return entries;
}

/** The applied spec stays in the file while an edit cannot take its place. */
function candidateSpecs(kind: StructureKind, object: KubeObject): (CommonSpec | undefined)[] {
  if (isTerminating(object)) return [];
  const state = valueAt(object, ['status', 'state']);
  if (state === 'Pending' || state === 'Failed') return [appliedSpec(kind, object)];
  if (state !== 'Persisting' && state !== 'Success') return [];
  return [kind.read(valueAt(object, ['spec'])), kind.editing && appliedSpec(kind, object)];
}

/** Users can write status and annotations, and one bad entry would keep every member from starting. */
function isSound(kind: StructureKind, spec: CommonSpec): boolean {
  return ![...checkSpec(kind, spec)].some(isProblem) && (kind.enterpriseFields?.(spec) ?? []).length === 0;
}

/** Looks only at our keys, since the vendor writes more, and writes an unset one as empty text. */
export function isPersisted(kind: StructureKind, structure: Structure, config: JsonRecord): boolean {
  const stored = valueAt(config, [kind.section, nameInHazelcast(structure)]);
  if (!isRecord(stored)) return false;
  const storedValue = (key: string): unknown => (stored[key] === '' ? undefined : stored[key]);
  return Object.entries(kind.entry(structure.spec)).every(([key, value]) => sameJson(storedValue(key), value));
}
