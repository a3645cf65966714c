// The input documents as the cluster around a parent, before and after the edit.
import { relatedRules } from '../../hooks/customize.ts';
import { isRecord, type JsonRecord, sameJson, valueAt } from '../../kit/base/json.ts';
import type { RelatedRule } from '../../kit/contract/definition.ts';
import type { Operator } from '../../kit/contract/operator.ts';
import { readParent } from '../../kit/contract/parent.ts';
import { type KubeObject, objectKey, sameType } from '../../kit/kube/objects.ts';
import {
  configMaps,
  deployments,
  persistentVolumeClaims,
  pods,
  secrets,
  statefulSets,
} from '../../kit/kube/resources.ts';
import { identityOf } from '../../model/admit.ts';
import { around } from '../../model/apply.ts';
import { asStoredObject, InputObjects } from '../../model/input-objects.ts';
import { applyOnto, asWritten, isFromCluster } from '../../model/kubectl-apply.ts';
import { step, type World } from '../../model/settle.ts';
import type { Manifest, SourceDocument } from '../../yaml/documents.ts';

type Parent = World['parent'];

/** The model makes its own, and those in a dump of a cluster would get in its way. */
const MODELLED = [pods, persistentVolumeClaims, statefulSets, deployments];

export class DiffContext {
  readonly before = new InputObjects([]);
  readonly after = new InputObjects([]);
  /** The earlier and the later form of all that differs. */
  readonly #changed = [new InputObjects([]), new InputObjects([])] as const;

  constructor(old: readonly SourceDocument[], edited: readonly SourceDocument[]) {
    const [earlier, later] = [usable(old), usable(edited)];
    for (const [identity, { placed }] of earlier) {
      this.before.add(placed);
      if (!later.has(identity)) this.#changed[0].add(placed);
    }
    for (const [identity, { placed }] of later) {
      const stored = earlier.get(identity);
      const applied = stored ? applyOnto(stored.placed, placed, stored.isLive ? undefined : stored.placed) : placed;
      this.after.add(applied);
      if (stored && sameJson(asWritten(stored.placed), asWritten(applied))) continue;
      if (stored) this.#changed[0].add(stored.placed);
      this.#changed[1].add(applied);
    }
  }

  /** Whether the edit touches an object that this parent reads. */
  affects(operator: Operator, parent: JsonRecord): boolean {
    return this.#changed.some((side) => side.relatedTo(operator, parent).length > 0);
  }

  /** The core objects that a parent reads by name, and that the edit touches: as they were, and as they become. */
  changedInputs(operator: Operator, parent: Parent): [KubeObject[], KubeObject[]] {
    const isInput = (rule: RelatedRule): boolean => 'names' in rule && rule.resource.apiVersion === 'v1';
    return [
      this.#changed[0].relatedTo(operator, parent, isInput),
      this.#changed[1].relatedTo(operator, parent, isInput),
    ];
  }

  /** Applies the edit to the objects around a parent, which its earlier syncs may have patched. */
  relatedAfter(operator: Operator, parent: Parent, others: readonly KubeObject[]): KubeObject[] {
    const edited = others.flatMap((object) => {
      const { name, namespace = '' } = object.metadata;
      const [before, after] = this.#changed.map((side) => side.get(namespace, object, name));
      if (before === undefined) return [object];
      return after === undefined ? [] : [applyOnto({ ...object }, { ...after }, { ...before })];
    });
    return around(parent, [...this.after.relatedTo(operator, parent), ...edited]).all();
  }

  /**
   * Stand-ins for the Secrets and ConfigMaps that pods need and neither side has. They are seldom kept beside the
   * manifests, and a kind that misses one would hold its pods still.
   */
  async standIns(operator: Operator, world: World): Promise<KubeObject[]> {
    const reading = readParent(operator, world.parent);
    const { namespace } = reading.metadata;
    const absent = relatedRules(operator, reading)
      .filter((rule) => rule.namespace === namespace)
      .filter(({ resource }) => sameType(resource, secrets) || sameType(resource, configMaps))
      .flatMap((rule) => ('names' in rule ? [...new Set(rule.names)].map((name) => ({ ...rule.resource, name })) : []))
      .filter((ref) => [this.before, this.after].every((side) => side.get(namespace, ref, ref.name) === undefined));
    if (absent.length === 0) return [];
    const { children } = (await step(operator, { ...world, children: [] }, new Date(0))).world;
    const needed = keysNeededBy(children);
    for (const child of children) needed.delete(objectKey(child, child.metadata.name));
    return absent.flatMap(({ apiVersion, kind, name }) => {
      const keys = needed.get(objectKey({ apiVersion, kind }, name));
      const data = Object.fromEntries((keys ?? []).map((key) => [key, 'AAAA']));
      return keys === undefined ? [] : [{ apiVersion, kind, metadata: { name, namespace }, data }];
    });
  }
}

function usable(documents: readonly SourceDocument[]): Map<string, { placed: Manifest; isLive: boolean }> {
  return new Map(
    documents.flatMap(({ object }) => {
      const placed = MODELLED.some((type) => sameType(type, object)) ? undefined : asStoredObject(object);
      return placed ? [[identityOf(object), { placed: { ...placed }, isLive: isFromCluster(object) }] as const] : [];
    }),
  );
}

/** For each Secret and ConfigMap that a pod cannot start without, the keys that it names. */
function keysNeededBy(value: unknown, needed = new Map<string, string[]>()): Map<string, string[]> {
  for (const [field, item] of Object.entries(typeof value === 'object' && value !== null ? value : {})) {
    const [, source] = /^(secret|configMap)(?:KeyRef|Ref)?$/.exec(field) ?? [];
    const name = valueAt(item, ['name']) ?? valueAt(item, ['secretName']);
    if (source === undefined || !isRecord(item) || typeof name !== 'string') keysNeededBy(item, needed);
    else if (item.optional !== true) {
      const reference = objectKey(source === 'secret' ? secrets : configMaps, name);
      needed.set(reference, [...(needed.get(reference) ?? []), ...(typeof item.key === 'string' ? [item.key] : [])]);
    }
  }
  return needed;
}
