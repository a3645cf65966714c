// How many bookies run. They leave one at a time: the pod, then its ledgers' last need of it, then its PVCs.
import {
  deleteObject,
  type Effect,
  hold,
  isOwnedBy,
  isRolledOut,
  isTerminating,
  type Job,
  jobs,
  KeelhookError,
  type LiveAccess,
  type ObjectSet,
  type PersistentVolumeClaim,
  persistentVolumeClaims,
  type Plan,
  pods,
  replicasOf,
  type StatefulSet,
  statefulSets,
  trueCondition,
} from '../../kit/index.ts';
import { DRAIN, DRAINED_PVCS_ANNOTATION, drainJob } from './children/jobs.ts';
import { configHash } from './children/pod.ts';
import type { Failure } from './conditions.ts';
import { BOOKIE, BOOKIE_PVCS, componentName, CONFIG_HASH_ANNOTATION } from './names.ts';
import type { Rollout } from './rollout/machine.ts';
import type { Group } from './survey.ts';
import type { Topology } from './topology.ts';

/**
 * On the StatefulSet, so that it is written together with the lower count. PVCs that merely lie beyond the count may be
 * another cluster's, and are never drained.
 */
const LEAVING_ANNOTATION = 'pravega.pravega.io/leaving-bookie';

/** Fails, and so stops the deletions after it, unless the API server itself says that the bookie is gone. */
export interface ConfirmGone extends Effect {
  readonly type: 'confirm-bookie-gone';
  readonly set: string;
  readonly ordinal: number;
}

export interface BookiePlan {
  readonly replicas: number;
  readonly annotations?: Record<string, string>;
  readonly job?: Job;
  readonly effects?: Plan<unknown, ConfirmGone>['effects'];
  readonly failure?: Failure;
  /** Why the count differs from the spec's. */
  readonly note?: string;
  /** Some ledgers lack a copy, so no other bookie can be spared. */
  readonly isDraining?: boolean;
}

interface BookieContext {
  readonly topology: Topology;
  readonly group: Group;
  readonly rollout: Rollout;
  readonly children: ObjectSet;
  readonly related: ObjectSet;
}

export function areBookiesLeaving({ role, workloads: [workload] }: Group): boolean {
  return (
    role.component === BOOKIE &&
    workload !== undefined &&
    (isOneLeaving(workload) || replicasOf(workload) > role.replicas)
  );
}

function isOneLeaving(workload: Group['workloads'][number]): boolean {
  return workload.metadata.annotations?.[LEAVING_ANNOTATION] === String(replicasOf(workload));
}

export function planBookies(context: BookieContext): BookiePlan {
  const { topology, group } = context;
  const wanted = group.role.replicas;
  const workload = context.children.get(statefulSets, componentName(topology.name, BOOKIE));
  if (workload === undefined) return { replicas: countWithData(context) };
  const running = replicasOf(workload);
  if (isOneLeaving(workload)) return decommission(context, running);
  if (wanted > running && hasForeignOwner(workload, topology)) {
    const remedy = `kubectl delete statefulset ${workload.metadata.name} --cascade=orphan`;
    return {
      replicas: running,
      note: `New PVCs would be owned by an earlier cluster, and be deleted; run ${remedy}`,
    };
  }
  const withData = countWithData(context);
  if (withData > Math.max(wanted, running)) return { replicas: withData, note: 'A bookie returns, to be drained' };
  if (wanted >= running) return { replicas: wanted };
  const cause = whyNoBookieLeaves(context, workload);
  return cause ? { replicas: running, note: `No bookie leaves ${cause}` } : leaving(running - 1, 'its pod stops');
}

/** Every bookie that has not been drained counts, also one lost when the StatefulSet was deleted and recreated. */
function countWithData(context: BookieContext): number {
  const isOurs = (pvc: PersistentVolumeClaim): boolean =>
    !isTerminating(pvc) && isOwnedBy(pvc, context.topology.parent);
  let count = context.group.role.replicas;
  while (pvcsOf(context, count).filter(isOurs).length === BOOKIE_PVCS.length) count++;
  return count;
}

function hasForeignOwner({ spec }: StatefulSet, { parent }: Topology): boolean {
  const owners = (spec?.volumeClaimTemplates ?? []).flatMap(({ metadata }) => metadata?.ownerReferences ?? []);
  return owners.some(({ uid }) => uid !== parent.metadata.uid);
}

function whyNoBookieLeaves(context: BookieContext, workload: StatefulSet): string | undefined {
  const { topology, group, rollout } = context;
  if (rollout.targetVersion !== undefined || rollout.failure !== undefined) return 'during a change of version';
  if (topology.bookkeeper.autoRecovery !== true) return 'while autoRecovery is off';
  const hash = workload.spec?.template.metadata?.annotations?.[CONFIG_HASH_ANNOTATION];
  const isCurrent = hash === configHash(topology, BOOKIE, rollout.currentVersion);
  if (!isCurrent || !isRolledOut(workload, group.pods)) return 'until all are up to date and ready';
  // Once a bookie is leaving, having no PVCs means that it was drained. A cache that lags must not say so.
  return pvcsOf(context, replicasOf(workload) - 1).some(isJournal) ? undefined : 'until its PVCs are seen';
}

function leaving(ordinal: number, step: string): BookiePlan {
  const annotations = { [LEAVING_ANNOTATION]: String(ordinal) };
  return { replicas: ordinal, annotations, isDraining: true, note: `Bookie ${ordinal} is leaving: ${step}` };
}

function decommission(context: BookieContext, ordinal: number): BookiePlan {
  const { topology, group, rollout, children } = context;
  const set = componentName(topology.name, BOOKIE);
  const pvcs = pvcsOf(context, ordinal);
  const kept = pvcs.filter((pvc) => !isTerminating(pvc));
  const job = children.list(jobs).find((candidate) => isDrainOf(candidate, pvcs));
  const hasPod = group.pods.some(({ metadata }) => metadata.name === `${set}-${ordinal}`);
  const isWantedBack = group.role.replicas > ordinal;

  if (pvcs.length === 0 && !hasPod) return { replicas: ordinal };
  // The finished Job goes too, as its pod would keep the journal PVC from going.
  if (kept.length === 0) return leaving(ordinal, 'its PVCs are being deleted');
  if (job !== undefined) return followJob(job, kept, { set, ordinal, isWantedBack, hasPod });
  if (hasPod) return isWantedBack ? { replicas: ordinal + 1 } : leaving(ordinal, 'its pod stops');
  const journal = kept.find(isJournal);
  if (journal === undefined) return failed(ordinal, 'its journal PVC, which holds its id, is gone', isWantedBack);
  const drain = { role: group.role, version: rollout.currentVersion, ordinal, journal, pvcs };
  return { ...leaving(ordinal, 'its ledgers are being copied'), job: drainJob(topology, drain) };
}

interface LeavingBookie extends Pick<ConfirmGone, 'set' | 'ordinal'> {
  readonly isWantedBack: boolean;
  readonly hasPod: boolean;
}

function followJob(observed: Job, pvcs: readonly PersistentVolumeClaim[], bookie: LeavingBookie): BookiePlan {
  const { set, ordinal, isWantedBack, hasPod } = bookie;
  const job = hold(observed);
  if (trueCondition(observed.status, 'Failed')) {
    const cause = `Job ${job.metadata.name} failed. Read its log, then delete it to try again`;
    return { ...failed(ordinal, cause, isWantedBack), job: isWantedBack ? undefined : job };
  }
  if (!trueCondition(observed.status, 'Complete') || hasPod)
    return { ...leaving(ordinal, 'its ledgers are being copied'), job };
  const confirm: ConfirmGone = { type: 'confirm-bookie-gone', set, ordinal };
  // The journal goes last: should the Job be lost half way, a new one needs the bookie's id from it.
  const inOrder = pvcs.toSorted((a, b) => Number(isJournal(a)) - Number(isJournal(b)));
  const effects = [confirm, ...inOrder.map((pvc) => deleteObject(persistentVolumeClaims, pvc))];
  return { ...leaving(ordinal, 'its PVCs are being deleted'), job, effects };
}

function failed(ordinal: number, cause: string, isWantedBack: boolean): BookiePlan {
  if (isWantedBack) return { replicas: ordinal + 1 };
  const message = `Bookie ${ordinal} was not drained, so its PVCs are kept: ${cause}`;
  const failure: Failure = { reason: 'DecommissionFailed', message };
  // An edit may be what the next try needs.
  return { ...leaving(ordinal, 'it could not be drained'), isDraining: false, failure };
}

function isJournal({ metadata }: PersistentVolumeClaim): boolean {
  return metadata.name.startsWith('journal-');
}

function pvcsOf({ topology, related }: BookieContext, ordinal: number): PersistentVolumeClaim[] {
  const pod = `${componentName(topology.name, BOOKIE)}-${ordinal}`;
  return BOOKIE_PVCS.flatMap((template) => related.get(persistentVolumeClaims, `${template}-${pod}`) ?? []);
}

/** Still true once some of its PVCs have been deleted, and never for a newer PVC of the same name. */
function isDrainOf({ metadata }: Job, pvcs: readonly PersistentVolumeClaim[]): boolean {
  const covered = metadata.annotations?.[DRAINED_PVCS_ANNOTATION]?.split(',') ?? [];
  return metadata.labels?.component === DRAIN && pvcs.every((pvc) => covered.includes(pvc.metadata.uid ?? ''));
}

export async function confirmGone({ set, ordinal }: ConfirmGone, live: LiveAccess): Promise<void> {
  const [owner, pod] = await Promise.all([live.get(statefulSets, set), live.get(pods, `${set}-${ordinal}`)]);
  if (pod === undefined && owner !== undefined && replicasOf(owner) <= ordinal) return;
  throw new KeelhookError('StaleRequest', `bookie ${ordinal} may be running again, so its PVCs are kept`);
}
