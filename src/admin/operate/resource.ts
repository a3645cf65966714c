// One custom resource, as the commands for operating it see it.
import type { AdminApi } from '../../cluster/admin-api.ts';
import { PAUSED_ANNOTATION } from '../../hooks/holding.ts';
import { RECONCILING, STALLED } from '../../hooks/kstatus.ts';
import { KeelhookError } from '../../kit/base/errors.ts';
import { isRecord, listAt, textAt, valueAt } from '../../kit/base/json.ts';
import { type Condition, findCondition, trueCondition } from '../../kit/contract/conditions.ts';
import type { Operator } from '../../kit/contract/operator.ts';
import { type AnyObject, isTerminating } from '../../kit/kube/objects.ts';

export interface ResourceRef {
  readonly api: AdminApi;
  readonly operator: Operator;
  /** None for a cluster-scoped kind. */
  readonly namespace: string | undefined;
  readonly name: string;
}

export interface Summary {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
  readonly created?: string;
  /** One word, such as Ready, Reconciling, Degraded, Stalled or Paused. */
  readonly state: string;
  /** Unless it is Ready, what it waits for. */
  readonly message: string;
  /** What is wrong beside that, such as a failing schedule. */
  readonly warnings: readonly string[];
}

const WARNING_CONDITIONS = ['BackupsFailing', 'ConfigWarning', 'EffectFailed'];
const NOT_SYNCED = 'if this lasts, run keelhook doctor';

export async function read({ api, operator: { type }, namespace, name }: ResourceRef): Promise<AnyObject> {
  const found = await api.get(type, name, namespace);
  if (found !== undefined) return found as AnyObject;
  const place = namespace === undefined ? '' : ` in the namespace ${namespace}`;
  throw new KeelhookError('NotFound', `there is no ${type.kind} ${name}${place}; "keelhook status" lists them all`);
}

export function conditionsOf(parent: AnyObject): Condition[] {
  return listAt(parent, ['status', 'conditions']).filter(isRecord) as Condition[];
}

export function isPaused({ metadata }: AnyObject): boolean {
  return metadata.annotations?.[PAUSED_ANNOTATION] === 'true';
}

export function summarize(parent: AnyObject): Summary {
  const { namespace, name, creationTimestamp: created } = parent.metadata;
  const [state, message = ''] = stateOf(parent);
  const warnings = conditionsOf(parent)
    .filter(({ type, status }) => WARNING_CONDITIONS.includes(type) && status === 'True')
    .map(({ type, message: cause = '' }) => `${type}: ${cause}`);
  return { kind: parent.kind, namespace, name, created, state, message, warnings };
}

function stateOf(parent: AnyObject): [state: string, message?: string] {
  if (isPaused(parent)) return ['Paused', 'Nothing is changed until "keelhook resume"'];
  if (parent.status === undefined) return ['Pending', `Waiting for its first sync; ${NOT_SYNCED}`];
  const observed = valueAt(parent, ['status', 'observedGeneration']);
  const isStale = typeof observed === 'number' && observed < (parent.metadata.generation ?? 0);
  const [state, message] = reportedState(parent);
  if (isTerminating(parent)) return ['Deleting', message];
  if (isStale || state === 'Paused') return [RECONCILING, `Waiting for a sync of the latest edit; ${NOT_SYNCED}`];
  return [state, message];
}

function reportedState(parent: AnyObject): [state: string, message?: string] {
  const status = { conditions: conditionsOf(parent) };
  const ready = findCondition(status.conditions, 'Ready');
  const [stalled, reconciling, degraded] = [STALLED, RECONCILING, 'Degraded'].map((type) =>
    trueCondition(status, type),
  );
  if (ready?.reason === 'Paused') return ['Paused'];
  if (stalled) return [STALLED, stalled.message];
  if (reconciling) return [reconciling.reason === degraded?.reason ? 'Degraded' : RECONCILING, reconciling.message];
  if (ready) return [ready.status === 'True' ? 'Ready' : (ready.reason ?? 'NotReady'), ready.message];
  const own = (key: string): string | undefined => textAt(parent, 'status', key);
  return [own('phase') ?? own('state') ?? 'Synced', own('message')];
}
