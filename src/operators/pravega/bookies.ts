// How many bookies run. They leave one at a time: the pod, then its ledgers' last need of it, then its claims.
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
import { DRAIN, DRAINED_CLAIMS_ANNOTATION, drainJob } from './children/jobs.ts';
import { configHash } from './children/pod.ts';
import type { Failure } from './conditions.ts';
import { BOOKIE, BOOKIE_CLAIMS, componentName, CONFIG_HASH_ANNOTATION } from './names.ts';
import type { Rollout } from './rollout/machine.ts';
import type { Group } from './survey.ts';
import type { Topology } from './topology.ts';

/**
 * On the set, so that it is written together with the lower count. Claims that merely lie beyond the count may be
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
}

interface Scene {
  readonly topology: Topology;
  readonly group: Group;
  readonly rollout: Rollout;
  readonly children: ObjectSet;
  readonly related: ObjectSet;
}

export function areBookiesLeaving({ role, workloads: [set] }: Group): boolean {
  return role.component === BOOKIE && set !== undefined && (isOneLeaving(set) || replicasOf(set) > role.replicas);
}

function isOneLeaving(set: Group['workloads'][number]): boolean {
  return set.metadata.annotations?.[LEAVING_ANNOTATION] === String(replicasOf(set));
}

export function planBookies(scene: Scene): BookiePlan {
  const { topology, group } = scene;
  const wanted = group.role.replicas;
  const set = scene.children.get(statefulSets, componentName(topology.name, BOOKIE));
  if (set === undefined) return { replicas: countWithData(scene) };
  const running = replicasOf(set);
  if (isOneLeaving(set)) return seeOff(scene, running);
  if (wanted > running && hasForeignOwner(set, topology)) {
    const remedy = `kubectl delete statefulset ${set.metadata.name} --cascade=orphan`;
    return {
      replicas: running,
      note: `New claims would be owned by an earlier cluster, and be deleted; run ${remedy}`,
    };
  }
  const withData = countWithData(scene);
  if (withData > Math.max(wanted, running)) return { replicas: withData, note: 'A bookie returns, to be drained' };
  if (wanted >= running) return { replicas: wanted };
  const obstacle = obstacleToShrinking(scene, set);
  return obstacle ? { replicas: running, note: `No bookie leaves ${obstacle}` } : leaving(running - 1, 'its pod stops');
}

/** Every bookie that has not been drained counts, also one that a set lost by being deleted and created again. */
function countWithData(scene: Scene): number {
  const isOurs = (claim: PersistentVolumeClaim): boolean =>
    !isTerminating(claim) && isOwnedBy(claim, scene.topology.parent);
  let count = scene.group.role.replicas;
  while (claimsOf(scene, count).filter(isOurs).length === BOOKIE_CLAIMS.length) count++;
  return count;
}

function hasForeignOwner({ spec }: StatefulSet, { parent }: Topology): boolean {
  const owners = (spec?.volumeClaimTemplates ?? []).flatMap(({ metadata }) => metadata?.ownerReferences ?? []);
  return owners.some(({ uid }) => uid !== parent.metadata.uid);
}

function obstacleToShrinking(scene: Scene, set: StatefulSet): string | undefined {
  const { topology, group, rollout } = scene;
  if (rollout.targetVersion !== undefined || rollout.failure !== undefined) return 'during a change of version';
  if (topology.bookkeeper.autoRecovery !== true) return 'while autoRecovery is off';
  const hash = set.spec?.template.metadata?.annotations?.[CONFIG_HASH_ANNOTATION];
  const isCurrent = hash === configHash(topology, BOOKIE, rollout.currentVersion);
  if (!isCurrent || !isRolledOut(set, group.pods)) return 'until all are up to date and ready';
  // Once a bookie is leaving, having no claims means that it was drained. A cache that lags must not say so.
  return claimsOf(scene, replicasOf(set) - 1).some(isJournal) ? undefined : 'until its claims are seen';
}

function leaving(ordinal: number, stage: string): BookiePlan {
  const annotations = { [LEAVING_ANNOTATION]: String(ordinal) };
  return { replicas: ordinal, annotations, note: `Bookie ${ordinal} is leaving: ${stage}` };
}

function seeOff(scene: Scene, ordinal: number): BookiePlan {
  const { topology, group, rollout, children } = scene;
  const set = componentName(topology.name, BOOKIE);
  const claims = claimsOf(scene, ordinal);
  const kept = claims.filter((claim) => !isTerminating(claim));
  const job = children.list(jobs).find((candidate) => isDrainOf(candidate, claims));
  const hasPod = group.pods.some(({ metadata }) => metadata.name === `${set}-${ordinal}`);
  const isWantedBack = group.role.replicas > ordinal;

  if (claims.length === 0 && !hasPod) return { replicas: ordinal };
  // The finished Job goes too, as its pod would keep the journal claim from going.
  if (kept.length === 0) return leaving(ordinal, 'its claims are being deleted');
  if (job !== undefined) return followJob(job, kept, { set, ordinal, isWantedBack, hasPod });
  if (hasPod) return isWantedBack ? { replicas: ordinal + 1 } : leaving(ordinal, 'its pod stops');
  const journal = kept.find(isJournal);
  if (journal === undefined) return failed(ordinal, 'its journal claim, which holds its id, is gone', isWantedBack);
  const departure = { role: group.role, version: rollout.currentVersion, ordinal, journal, claims };
  return { ...leaving(ordinal, 'its ledgers are being copied'), job: drainJob(topology, departure) };
}

interface Leaver extends Pick<ConfirmGone, 'set' | 'ordinal'> {
  readonly isWantedBack: boolean;
  readonly hasPod: boolean;
}

function followJob(observed: Job, claims: readonly PersistentVolumeClaim[], leaver: Leaver): BookiePlan {
  const { set, ordinal, isWantedBack, hasPod } = leaver;
  const job = hold(observed);
  if (trueCondition(observed.status, 'Failed')) {
    const cause = `Job ${job.metadata.name} failed. Read its log, then delete it to try again`;
    return { ...failed(ordinal, cause, isWantedBack), job: isWantedBack ? undefined : job };
  }
  if (!trueCondition(observed.status, 'Complete') || hasPod)
    return { ...leaving(ordinal, 'its ledgers are being copied'), job };
  const confirm: ConfirmGone = { type: 'confirm-bookie-gone', set, ordinal };
  // The journal goes last: should the Job be lost half way, a new one needs the bookie's id from it.
  const inOrder = claims.toSorted((a, b) => Number(isJournal(a)) - Number(isJournal(b)));
  const effects = [confirm, ...inOrder.map((claim) => deleteObject(persistentVolumeClaims, claim))];
  return { ...leaving(ordinal, 'its claims are being deleted'), job, effects };
}

function failed(ordinal: number, cause: string, isWantedBack: boolean): BookiePlan {
  if (isWantedBack) return { replicas: ordinal + 1 };
  const message = `Bookie ${ordinal} was not drained, so its claims are kept: ${cause}`;
  return { ...leaving(ordinal, 'it could not be drained'), failure: { reason: 'DecommissionFailed', message } };
}

function isJournal({ metadata }: PersistentVolumeClaim): boolean {
  return metadata.name.startsWith('journal-');
}

function claimsOf({ topology, related }: Scene, ordinal: number): PersistentVolumeClaim[] {
  const pod = `${componentName(topology.name, BOOKIE)}-${ordinal}`;
  return BOOKIE_CLAIMS.flatMap((template) => related.get(persistentVolumeClaims, `${template}-${pod}`) ?? []);
}

/** Still true once some of its claims have been deleted, and never for a newer claim of the same name. */
function isDrainOf({ metadata }: Job, claims: readonly PersistentVolumeClaim[]): boolean {
  const covered = metadata.annotations?.[DRAINED_CLAIMS_ANNOTATION]?.split(',') ?? [];
  return metadata.labels?.component === DRAIN && claims.every((claim) => covered.includes(claim.metadata.uid ?? ''));
}

export async function confirmGone({ set, ordinal }: ConfirmGone, live: LiveAccess): Promise<void> {
  const [owner, pod] = await Promise.all([live.get(statefulSets, set), live.get(pods, `${set}-${ordinal}`)]);
  if (pod === undefined && owner !== undefined && replicasOf(owner) <= ordinal) return;
  throw new KeelhookError('StaleRequest', `bookie ${ordinal} may be running again, so its claims are kept`);
}
