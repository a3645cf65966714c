import type { AdminApi } from '../../cluster/admin-api.ts';
import { admitStored } from '../../hooks/holding.ts';
import { KeelhookError } from '../../kit/base/errors.ts';
import { describeFinding, type Finding, isProblem } from '../../kit/base/findings.ts';
import { type JsonRecord, sameJson, sortedKeys, valueAt } from '../../kit/base/json.ts';
import { templatePath } from '../../kit/contract/install-config.ts';
import type { Operator } from '../../kit/contract/operator.ts';
import { ApiError, type Change } from '../../kit/kube/cluster.ts';
import { lastApplied } from '../../kit/kube/last-applied.ts';
import {
  acrossNamespaces,
  type AnyObject,
  type KubeObject,
  sameType,
  withAnnotations,
} from '../../kit/kube/objects.ts';
import { persistentVolumeClaims, statefulSets } from '../../kit/kube/resources.ts';
import { requestIn } from '../../model/settle.ts';
import type { Inheritance } from '../inheritance.ts';
import { describe } from '../resources.ts';
import { describeChanges } from './changes.ts';
import { firstSyncs, rolledOut } from './forecast.ts';
import { annotationsFor, childType, finalizerWrites, labelWrites, type ReplacedFields, type Write } from './writes.ts';

/** What the syncs after the adoption would do. */
interface Consequences {
  readonly replacedFields: ReplacedFields;
  /** For each child that changes in place, how. */
  readonly changes: ReadonlyMap<KubeObject, readonly string[]>;
  readonly created: readonly KubeObject[];
  /** In the order of their restarts. */
  readonly restarted: readonly KubeObject[];
  readonly deleted: readonly KubeObject[];
  /** Those of the deleted that hold data, and would go before any pod has changed. */
  readonly lost: readonly KubeObject[];
}

export interface AdoptionPlan {
  readonly parent: KubeObject;
  readonly unadopted: readonly KubeObject[];
  readonly finalizers: readonly string[];
  readonly writes: readonly Write[];
  /** Missing where they could not be worked out. */
  readonly consequences?: Consequences;
  readonly warnings?: readonly string[];
  /** Why this parent must be left alone. */
  readonly problems: readonly string[];
}

/** Tries each write, its own and Metacontroller's, as a dry run. `undefined` when there is nothing to adopt. */
export async function planAdoption(api: AdminApi, inheritance: Inheritance): Promise<AdoptionPlan | undefined> {
  const { operator, world, unadopted } = inheritance;
  const { parent, children } = world;
  const { adoption } = operator.definition;
  const finalizers = (parent.metadata.finalizers ?? []).filter((name) => adoption?.finalizers.includes(name));
  // A child that was labelled by hand may still hold a field for which every update is refused.
  const isApplied = adoption === undefined || children.every((child) => lastApplied(child) !== undefined);
  if (unadopted.length + finalizers.length === 0 && isApplied) return undefined;
  const plan = { parent, unadopted, finalizers, writes: [] };
  if (parent.metadata.deletionTimestamp !== undefined) {
    return { ...plan, problems: ['it is being deleted. Let the operator that holds its finalizer finish that'] };
  }
  const findings = findingsOfKind(inheritance);
  const objections = findings.filter(isProblem).map(describeFinding);
  const warnings = findings.filter((finding) => !isProblem(finding)).map(describeFinding);
  try {
    const consequences = await foresee(api, inheritance, new Map());
    const writes = [
      ...labelWrites(inheritance, consequences.replacedFields),
      ...finalizerWrites(inheritance, finalizers),
    ];
    for (const { type, object, change } of writes) await api.patch(type, object, change, true);
    const problems = [...objections, ...consequences.lost.map(describeLoss)];
    return writes.length === 0 ? undefined : { ...plan, consequences, writes, warnings, problems };
  } catch (error) {
    if (!(error instanceof KeelhookError)) throw error;
    return { ...plan, problems: [...objections, error.message] };
  }
}

function findingsOfKind({ operator, world }: Inheritance): Finding[] {
  const { reading, children, related } = requestIn(operator, world);
  const parent = admitStored(operator, 'sync', reading);
  // The forecast says why it is held.
  if ('reason' in parent) return [];
  const input = { parent, children, related, now: new Date(), settings: operator.settings };
  return [...(operator.definition.validateAdoption?.(input) ?? [])];
}

function describeLoss(object: KubeObject): string {
  return `${describe(object)} would be deleted. Make the spec describe what runs, or delete it yourself`;
}

async function foresee(api: AdminApi, inheritance: Inheritance, replacedFields: ReplacedFields): Promise<Consequences> {
  const { operator, world } = inheritance;
  const children = world.children.map((child) =>
    withAnnotations(child, annotationsFor(world.parent, child, replacedFields)),
  );
  const first = await firstSyncs(operator, { ...world, children });
  const last = await rolledOut(operator, { ...world, children });
  const changes = new Map<KubeObject, string[]>();
  const restarted: KubeObject[] = [];
  for (const live of world.children) {
    const forms = [first, last].flatMap((forecast) => forecast.children.find(live) ?? []);
    const trial = await tryUpdates(api, operator, live, forms, replacedFields.get(live) ?? []);
    if ('replace' in trial) return foresee(api, inheritance, new Map([...replacedFields, [live, trial.replace]]));
    const { after } = trial;
    const changed = describeChanges(live, after);
    if (changed.length > 0) changes.set(live, changed);
    const [was, becomes] = [live, after].map((object) => valueAt(object, templatePath(object)));
    if (!sameJson(was, becomes) && valueAt(live, ['spec', 'replicas']) !== 0) restarted.push(live);
  }

  const before = acrossNamespaces(world.children);
  const order = [...last.restartOrder, ...restarted].map(describe);
  const holdsData = (object: KubeObject): boolean =>
    [statefulSets, persistentVolumeClaims].some((type) => sameType(type, object));
  return {
    replacedFields,
    changes,
    restarted: restarted.sort((a, b) => order.indexOf(describe(a)) - order.indexOf(describe(b))),
    created: acrossNamespaces([...first.children.all(), ...last.children.all()])
      .all()
      .filter((child) => before.find(child) === undefined),
    deleted: acrossNamespaces([...first.deleted, ...last.deleted]).all(),
    lost: first.deleted.filter(holdsData),
  };
}

/** The child as it would be stored in the last of its forms, unless more than the `known` fields must be replaced. */
async function tryUpdates(
  api: AdminApi,
  operator: Operator,
  live: KubeObject,
  forms: readonly KubeObject[],
  known: readonly string[],
): Promise<{ after: KubeObject } | { replace: string[] }> {
  const crowded = fieldsWithStrays(operator, live, forms.at(-1)).filter((field) => !known.includes(field));
  if (crowded.length > 0) return { replace: [...known, ...crowded] };
  let after = live;
  for (const wanted of forms) {
    try {
      const stored = await api.patch(childType(operator, live), live, contentChange(wanted), true);
      after = { ...stored, metadata: wanted.metadata };
    } catch (error) {
      const replace = moreReplacedFields(error, live, wanted, known);
      if (replace === undefined) throw error;
      return { replace };
    }
  }
  return { after };
}

/** Those of the kind's exclusive fields in which an entry of the other operator's would stay. */
function fieldsWithStrays({ definition }: Operator, live: KubeObject, merged: KubeObject | undefined): string[] {
  if (merged === undefined || lastApplied(live) !== undefined) return [];
  const size = (object: unknown, field: string): number => Object.keys(valueAt(object, field.split('.')) ?? {}).length;
  const { exclusiveFields = [] } = definition.adoption ?? {};
  return exclusiveFields.filter((field) => size(merged, field) > size(lastApplied(merged), field));
}

/** The fields for which an update was refused, if replacing them is something new to try. */
function moreReplacedFields(
  error: unknown,
  live: KubeObject,
  wanted: KubeObject,
  known: readonly string[],
): string[] | undefined {
  if (!(error instanceof ApiError) || error.apiStatus !== 422 || lastApplied(live) !== undefined) return undefined;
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

function contentChange(wanted: KubeObject): Change {
  const content = Object.entries(wanted as AnyObject).filter(([key]) => key !== 'metadata' && key !== 'status');
  return { operations: content.map(([key, value]) => ({ op: 'add', path: `/${key}`, value })) };
}
