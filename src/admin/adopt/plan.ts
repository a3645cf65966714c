import type { AdminApi } from '../../cluster/admin-api.ts';
import { KeelhookError } from '../../kit/base/errors.ts';
import { toJson } from '../../kit/base/exact-json.ts';
import { type JsonRecord, replacedAt, sameJson, sortedKeys, valueAt } from '../../kit/base/json.ts';
import { type DeleteEffect, isBuiltIn } from '../../kit/contract/effects.ts';
import { templatePath } from '../../kit/contract/install-config.ts';
import { childTypesOf, type Operator } from '../../kit/contract/operator.ts';
import { ApiError, type Change } from '../../kit/kube/cluster.ts';
import { LAST_APPLIED, lastApplied } from '../../kit/kube/last-applied.ts';
import {
  type AnyObject,
  type KubeObject,
  ObjectSet,
  type ResourceType,
  sameType,
  withAnnotations,
} from '../../kit/kube/objects.ts';
import { persistentVolumeClaims, statefulSets } from '../../kit/kube/resources.ts';
import { settle } from '../../model/settle.ts';
import type { Inheritance } from '../inheritance.ts';
import { CONTROLLER_LABEL } from '../inventory.ts';
import { describe } from '../resources.ts';

/** Metacontroller removes only what it has applied. It is told that it applied these fields, so that it replaces them. */
type ReplacedFields = ReadonlyMap<KubeObject, readonly string[]>;

export interface Write {
  readonly type: ResourceType;
  readonly object: KubeObject;
  readonly change: Change;
}

/** What the first syncs would do. */
interface Consequences {
  readonly replacedFields: ReplacedFields;
  readonly created: readonly KubeObject[];
  readonly restarted: readonly KubeObject[];
  readonly deleted: readonly KubeObject[];
}

export interface AdoptionPlan {
  readonly parent: KubeObject;
  readonly unadopted: readonly KubeObject[];
  readonly finalizers: readonly string[];
  readonly writes: readonly Write[];
  /** Missing where they could not be worked out. */
  readonly consequences?: Consequences;
  /** Why this parent must be left alone. */
  readonly problem?: string;
}

/** Tries each write, its own and Metacontroller's, as a dry run. `undefined` when there is nothing to adopt. */
export async function planAdoption(api: AdminApi, inheritance: Inheritance): Promise<AdoptionPlan | undefined> {
  const {
    operator,
    world: { parent, children },
    unadopted,
  } = inheritance;
  const finalizers = (parent.metadata.finalizers ?? []).filter((name) =>
    operator.definition.adoption?.finalizers.includes(name),
  );
  // A child that was labelled by hand may still hold a field for which every update is refused.
  const isApplied = children.every((child) => lastApplied(child) !== undefined);
  if (unadopted.length + finalizers.length === 0 && isApplied) return undefined;
  const plan = { parent, unadopted, finalizers, writes: [] };
  if (parent.metadata.deletionTimestamp !== undefined) {
    return { ...plan, problem: 'it is being deleted. Let the original operator finish that' };
  }
  try {
    const consequences = await foresee(api, inheritance, new Map());
    const writes = [
      ...labelWrites(inheritance, consequences.replacedFields),
      ...finalizerWrites(inheritance, finalizers),
    ];
    for (const { type, object, change } of writes) await api.patch(type, object, change, true);
    return writes.length === 0 ? undefined : { ...plan, consequences, writes, problem: dataLoss(consequences) };
  } catch (error) {
    if (!(error instanceof KeelhookError)) throw error;
    return { ...plan, problem: error.message };
  }
}

function dataLoss({ deleted }: Consequences): string | undefined {
  const lost = deleted.find((object) => [statefulSets, persistentVolumeClaims].some((type) => sameType(type, object)));
  return lost && `${describe(lost)} would be deleted. Make the spec describe what runs, or delete it yourself`;
}

async function foresee(api: AdminApi, inheritance: Inheritance, replacedFields: ReplacedFields): Promise<Consequences> {
  const { operator, world } = inheritance;
  const { after, deletions } = await firstSyncs(inheritance, replacedFields);
  const restarted: KubeObject[] = [];
  for (const live of world.children) {
    const wanted = after.get(live, live.metadata.name);
    if (wanted === undefined) continue;
    try {
      const stored = await api.patch(childType(operator, live), live, contentChange(wanted), true);
      const [was, becomes] = [live, stored].map((object) => valueAt(object, templatePath(object)));
      if (!sameJson(was, becomes)) restarted.push(live);
    } catch (error) {
      const further = moreReplacedFields(error, live, wanted, replacedFields);
      if (further === undefined) throw error;
      return foresee(api, inheritance, new Map([...replacedFields, [live, further]]));
    }
  }

  const isIn = (set: ObjectSet, object: KubeObject): boolean => set.get(object, object.metadata.name) !== undefined;
  const [before, others] = [new ObjectSet(world.children), new ObjectSet(world.others)];
  const targets = new Set(deletions.flatMap(({ resource, name }) => others.get(resource, name) ?? []));
  const deleted = [...world.children.filter((child) => !isIn(after, child)), ...targets];
  return { replacedFields, restarted, deleted, created: after.all().filter((child) => !isIn(before, child)) };
}

async function firstSyncs(
  { operator, world }: Inheritance,
  replacedFields: ReplacedFields,
): Promise<{ after: ObjectSet; deletions: DeleteEffect[] }> {
  const children = world.children.map((child) => withAnnotations(child, replacementAnnotation(child, replacedFields)));
  const deletions: DeleteEffect[] = [];
  const settled = await settle(
    operator,
    { ...world, children },
    {
      from: new Date(),
      react({ held, effects, world: after }) {
        if (held !== undefined) throw new KeelhookError('Denied', `its spec cannot be planned. ${held.message}`);
        deletions.push(...effects.filter(isBuiltIn).filter((effect) => effect.type === 'delete'));
        return after;
      },
    },
  );
  return { after: new ObjectSet(settled.children), deletions };
}

/** The fields for which an update was refused, if replacing them is something new to try. */
function moreReplacedFields(
  error: unknown,
  live: KubeObject,
  wanted: KubeObject,
  replacedFields: ReplacedFields,
): string[] | undefined {
  if (!(error instanceof ApiError) || error.apiStatus !== 422 || lastApplied(live) !== undefined) return undefined;
  const known = replacedFields.get(live) ?? [];
  const [theirs, ours] = [live, lastApplied(wanted)].map((object) =>
    sortedKeys(valueAt(object, ['spec']) as JsonRecord),
  );
  // Of two fields that exclude each other, the API server names only the block.
  const strays = (theirs ?? []).filter((key) => ours?.includes(key) !== true).map((key) => `spec.${key}`);
  const fields = error.fields
    .flatMap((field) => (field === 'spec' ? strays : [field.replace(/\[.*/, '')]))
    .filter((field) => field.startsWith('spec.'));
  const all = [...new Set([...known, ...fields.filter((field) => valueAt(live, field.split('.')) !== undefined)])];
  return all.length > known.length ? all : undefined;
}

function replacementAnnotation(child: KubeObject, replacedFields: ReplacedFields): Record<string, string> {
  const paths = replacedFields.get(child)?.map((field) => field.split('.'));
  const picked = paths?.reduce<unknown>((part, path) => replacedAt(part, path, valueAt(child, path)), {});
  return picked === undefined ? {} : { [LAST_APPLIED]: toJson(picked) };
}

function contentChange(wanted: KubeObject): Change {
  const content = Object.entries(wanted as AnyObject).filter(([key]) => key !== 'metadata' && key !== 'status');
  return { operations: content.map(([key, value]) => ({ op: 'add', path: `/${key}`, value })) };
}

function childType(operator: Operator, child: KubeObject): ResourceType {
  return childTypesOf(operator).find((type) => sameType(type, child)) as ResourceType;
}

/** Workloads first: a sync may come between two writes, and plans from what it sees running. */
function labelWrites({ operator, world, unadopted }: Inheritance, replacedFields: ReplacedFields): Write[] {
  const rank = (child: KubeObject): number => (valueAt(child, templatePath(child)) === undefined ? 1 : 0);
  const labels = { [CONTROLLER_LABEL]: world.parent.metadata.uid };
  return [...new Set([...unadopted, ...replacedFields.keys()])]
    .sort((a, b) => rank(a) - rank(b))
    .map((object) => {
      // A uid cannot change, so the patch fails on another object of the same name.
      const metadata = { uid: object.metadata.uid, labels, annotations: replacementAnnotation(object, replacedFields) };
      return { type: childType(operator, object), object, change: { merge: { metadata } } };
    });
}

function finalizerWrites({ operator, world: { parent } }: Inheritance, unwanted: readonly string[]): Write[] {
  const { finalizers = [] } = parent.metadata;
  const operations = finalizers
    .flatMap((value, index) => (unwanted.includes(value) ? [{ path: `/metadata/finalizers/${index}`, value }] : []))
    .reverse()
    .flatMap(({ path, value }) => [{ op: 'test', path, value } as const, { op: 'remove', path } as const]);
  const type = { ...operator.type, apiVersion: parent.apiVersion };
  return operations.length === 0 ? [] : [{ type, object: parent, change: { operations } }];
}
