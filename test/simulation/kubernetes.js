// The controllers that turn children into pods and claims, and collect what has lost its owner.
import { hashOf } from '#dist/kit/base/hash.js';
import { isPodReady } from '#dist/kit/workload/pod-state.js';
import { isOwnedBy, isTerminating } from './api-server.js';
import { RUNNING, runPod } from './kubelet.js';

const BY = 'kubernetes';
const REVISION = 'controller-revision-hash';
export const IN_USE = 'kubernetes.io/pvc-protection';
export const CLAIM = 'PersistentVolumeClaim';

const revisions = new WeakMap();
const templates = new Map();

export function revisionOf({ spec: { template } }) {
  if (!revisions.has(template)) {
    revisions.set(template, hashOf(template).slice(0, 10));
    templates.set(revisions.get(template), template);
  }
  return revisions.get(template);
}

export const ordinalOf = ({ metadata: { name } }) => Number(name.slice(name.lastIndexOf('-') + 1));
export const podsOf = ({ api }, workload) => api.list('Pod').filter((pod) => isOwnedBy(pod, workload));
export const isAt = (pod, revision) => pod.metadata.labels[REVISION] === revision;
export const isServing = (pod) => isPodReady(pod) && !isTerminating(pod);
export const hasEnded = (job) => job.status !== undefined;
const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [{ apiVersion, kind, name, uid, controller: true }];

function createPod({ api }, workload, name, revision) {
  const { metadata, spec } = templates.get(revision);
  const labels = { ...metadata.labels, [REVISION]: revision, 'statefulset.kubernetes.io/pod-name': name };
  const own = { name, labels, ownerReferences: ownedBy(workload), finalizers: [RUNNING] };
  api.create({ apiVersion: 'v1', kind: 'Pod', metadata: { ...metadata, ...own }, spec }, BY);
}

/** Whether the pod can have all of its claims. */
function provideClaims({ api }, set, podName) {
  const { volumeClaimTemplates = [], selector, persistentVolumeClaimRetentionPolicy: policy } = set.spec;
  const claims = volumeClaimTemplates.map(({ metadata, spec }) => {
    const name = `${metadata.name}-${podName}`;
    const ownerReferences = policy?.whenDeleted === 'Delete' ? ownedBy(set) : metadata.ownerReferences;
    const labels = { ...metadata.labels, ...selector.matchLabels };
    const claim = { apiVersion: 'v1', kind: CLAIM, metadata: { name, labels, ownerReferences, finalizers: [IN_USE] } };
    const bound = { spec: { ...spec, volumeName: `volume-${api.version}` }, status: { phase: 'Bound' } };
    return api.get(CLAIM, name) ?? api.create({ ...claim, ...bound }, BY);
  });
  return !claims.some(isTerminating);
}

function releaseScaledClaims({ api }, { metadata, spec }) {
  if (spec.persistentVolumeClaimRetentionPolicy?.whenScaled !== 'Delete') return;
  for (const claim of api.list(CLAIM).filter((found) => ordinalOf(found) >= spec.replicas)) {
    if (claim.metadata.ownerReferences?.some(({ controller, uid }) => controller && uid !== metadata.uid)) continue;
    if (claim.metadata.name.endsWith(`-${metadata.name}-${ordinalOf(claim)}`)) api.delete(claim, BY);
  }
}

function reportWorkload(world, workload, more) {
  const pods = podsOf(world, workload);
  const readyReplicas = pods.filter(isServing).length;
  const updatedReplicas = pods.filter((pod) => isAt(pod, revisionOf(workload)) && !isTerminating(pod)).length;
  const counts = { replicas: pods.length, readyReplicas, availableReplicas: readyReplicas, updatedReplicas };
  const status = { ...workload.status, observedGeneration: workload.metadata.generation, ...counts, ...more };
  world.api.update({ ...workload, status }, BY);
}

function fillSet(world, set, revisionAt) {
  for (let ordinal = 0; ordinal < (set.spec.replicas ?? 1); ordinal++) {
    const name = `${set.metadata.name}-${ordinal}`;
    if (!world.api.get('Pod', name) && provideClaims(world, set, name))
      createPod(world, set, name, revisionAt(ordinal));
  }
}

function runStatefulSet(world, set) {
  const { api } = world;
  const { replicas = 1, updateStrategy } = set.spec;
  const partition = updateStrategy?.rollingUpdate?.partition ?? 0;
  const updateRevision = revisionOf(set);
  const before = set.status?.currentRevision ?? updateRevision;
  fillSet(world, set, (ordinal) => (ordinal < partition ? before : updateRevision));
  const pods = podsOf(world, set).sort((a, b) => ordinalOf(b) - ordinalOf(a));
  for (const pod of pods.filter((found) => ordinalOf(found) >= replicas)) api.delete(pod, BY);
  releaseScaledClaims(world, set);
  const isDone = (pod) => isAt(pod, updateRevision) && isServing(pod);
  const next = pods.find((pod) => ordinalOf(pod) < replicas && ordinalOf(pod) >= partition && !isDone(pod));
  if (updateStrategy?.type !== 'OnDelete' && next && !isAt(next, updateRevision)) api.delete(next, BY);
  const isRolledOut = pods.length === replicas && pods.every(isDone);
  reportWorkload(world, set, { updateRevision, currentRevision: isRolledOut ? updateRevision : before });
}

/** With no ReplicaSet in between. A rolling update starts the new pods first. */
function runDeployment(world, deployment) {
  const { api } = world;
  const { replicas = 1, strategy } = deployment.spec;
  const revision = revisionOf(deployment);
  const pods = podsOf(world, deployment);
  const fresh = pods.filter((pod) => isAt(pod, revision) && !isTerminating(pod));
  const old = pods.filter((pod) => !isAt(pod, revision));
  if (deployment.spec.paused) return reportWorkload(world, deployment);
  const isRecreated = strategy?.type === 'Recreate';
  const keptOld = isRecreated
    ? []
    : old.filter(isServing).slice(0, Math.max(replicas - fresh.filter(isServing).length, 0));
  for (const pod of [...fresh.slice(replicas), ...old.filter((found) => !keptOld.includes(found))]) api.delete(pod, BY);
  for (let count = fresh.length; count < replicas && !(isRecreated && old.length > 0); count++) {
    createPod(world, deployment, `${deployment.metadata.name}-p${api.version}`, revision);
  }
  reportWorkload(world, deployment);
}

export function endJob(world, job, type) {
  const conditions = [{ type, status: 'True', lastTransitionTime: world.timestamp }];
  world.api.update({ ...job, status: { conditions } }, BY);
}

function runJob(world, job) {
  if (!hasEnded(job) && world.system.runJob(world, job)) endJob(world, job, 'Complete');
}

function protectClaim({ api }, claim) {
  if (!isTerminating(claim)) return;
  const { name } = claim.metadata;
  if (!api.get('Pod', name.slice(name.indexOf('-') + 1))) api.removeFinalizer(claim, IN_USE, BY);
}

/** `kubectl delete --cascade=orphan` and `--cascade=foreground`. */
function cascade({ api }, owner) {
  const finalizer = owner.metadata.finalizers.find((name) => name === 'orphan' || name === 'foregroundDeletion');
  if (finalizer === undefined) return;
  const dependents = api.all().filter((object) => isOwnedBy(object, owner));
  for (const object of dependents) {
    if (finalizer === 'orphan') api.update({ ...object, metadata: { ...object.metadata, ownerReferences: [] } }, BY);
    else api.delete(object, BY, [finalizer]);
  }
  if (finalizer === 'orphan' || dependents.length === 0) api.removeFinalizer(owner, finalizer, BY);
}

function collectGarbage(world) {
  const { api } = world;
  for (const object of api.all()) {
    if (api.get(object.kind, object.metadata.name) !== object) continue;
    const owner = object.metadata.ownerReferences?.[0];
    if (isTerminating(object)) cascade(world, object);
    else if (owner && api.get(owner.kind, owner.name)?.metadata.uid !== owner.uid) api.delete(object, BY);
  }
}

const CONTROLLERS = [
  ['StatefulSet', (world, set) => isTerminating(set) || runStatefulSet(world, set)],
  ['Deployment', (world, deployment) => isTerminating(deployment) || runDeployment(world, deployment)],
  ['Job', runJob],
  ['Pod', runPod],
  [CLAIM, protectClaim],
];

/** One pass of every controller. With `dice`, each may be late for any object. */
export function runControllers(world, dice) {
  const isOnTime = () => dice?.chance(0.85) ?? true;
  if (isOnTime()) collectGarbage(world);
  for (const [kind, run] of CONTROLLERS) {
    for (const object of world.api.list(kind)) if (isOnTime()) run(world, object);
  }
  world.system.tick?.(world, isOnTime);
}
