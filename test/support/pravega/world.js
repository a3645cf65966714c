// One PravegaCluster in memory, with just enough of Kubernetes' controllers for pods and claims to come and go.
import { hashOf } from '#dist/kit/base/hash.js';
import { sameJson } from '#dist/kit/base/json.js';
import { planWrites, withControllerLabel } from '#dist/model/apply.js';
import { admit, NOW, stored, sync } from '../offline.js';
import { conditionOf, podStatus, pravega } from './index.js';

const keyOf = ({ kind, metadata }) => `${kind} ${metadata.name}`;
const isReady = (pod) => conditionOf(pod.status, 'Ready')?.status === 'True';

function merged(base, change) {
  if (typeof change !== 'object' || change === null || Array.isArray(change)) return change;
  return {
    ...base,
    ...Object.fromEntries(Object.entries(change).map(([key, value]) => [key, merged(base?.[key], value)])),
  };
}

export class World {
  now = NOW;
  /** Why a new pod's main container waits; nothing for one that starts. */
  waitingReason = () => undefined;
  /** How running Jobs end: `Complete`, `Failed`, or not yet. */
  jobOutcome = 'Complete';
  events = [];
  /** `{ claim, by }`, where `by` is `keelhook` or the StatefulSet whose retention policy did it. */
  deletedClaims = [];
  #objects = new Map();
  #uids = 0;

  /** A cluster whose pods are all ready. */
  static async running(manifest) {
    const world = await World.created(manifest);
    await world.run();
    return world;
  }

  static async created(manifest) {
    const { object, problems } = await admit(pravega, manifest);
    if (!object) throw new Error(problems.join('; '));
    return Object.assign(new World(), { parent: stored({ ...object, apiVersion: pravega.type.apiVersion }) });
  }

  get status() {
    return this.parent.status;
  }

  condition = (type) => conditionOf(this.status, type);
  get = (kind, name) => this.#objects.get(`${kind} ${name}`);
  list = (...kinds) => [...this.#objects.values()].filter(({ kind }) => kinds.includes(kind));
  names = (kind) =>
    this.list(kind)
      .map(({ metadata }) => metadata.name)
      .sort();
  remove = (object) => this.#objects.delete(keyOf(object));

  add(object) {
    const metadata = { namespace: 'default', uid: `object-${++this.#uids}`, generation: 1, ...object.metadata };
    this.#objects.set(keyOf(object), { ...object, metadata });
  }

  wait(seconds) {
    this.now = new Date(this.now.getTime() + seconds * 1000);
  }

  /** Merges the change into the spec, unless admission denies it. Returns the problems. */
  async edit(spec) {
    const { object, problems } = await admit(pravega, merged(this.parent, { spec }), { old: this.parent });
    if (object) this.parent = object;
    return problems;
  }

  delete(metadata) {
    Object.assign(this.parent.metadata, { deletionTimestamp: this.now.toISOString(), ...metadata });
  }

  /** One hook call. `losing` picks writes that fail: those of children, or `'status'`. Returns the reply and its writes. */
  async sync({ losing = () => false, operator = pravega, live } = {}) {
    const { parent, now } = this;
    const all = [...this.#objects.values()];
    const children = all.filter(({ metadata }) =>
      metadata.ownerReferences?.some(({ uid, controller }) => controller && uid === parent.metadata.uid),
    );
    const related = this.list('Pod', 'PersistentVolumeClaim', 'StatefulSet', 'Deployment');
    const hook = parent.metadata.deletionTimestamp ? 'finalize' : 'sync';
    const reply = await sync(operator, parent, { hook, now, children, related, cluster: this.#cluster(live) });
    const desired = reply.children.map((child) => withControllerLabel(parent, child));
    const writes = planWrites(parent, children, desired);
    for (const write of writes) if (!losing(write)) this.#apply(write);
    if (!losing('status')) this.parent = { ...parent, status: reply.status };
    return { ...reply, writes };
  }

  /** `live` overrides what the API server answers, to make the request stale. */
  #cluster(live) {
    return {
      get: async ({ resource: { kind }, name }) =>
        kind === 'PravegaCluster' ? this.parent : (live ?? this.get)(kind, name),
      create: async (_ref, event) => this.events.push(event),
      delete: async ({ resource, name }) => this.#deleteClaim(this.get(resource.kind, name), 'keelhook'),
    };
  }

  #deleteClaim(claim, by) {
    this.deletedClaims.push({ claim, by });
    this.remove(claim);
  }

  #apply({ verb, object }) {
    if (verb === 'create') return this.add(object);
    if (verb === 'delete') return this.#collect(object);
    const before = this.#objects.get(keyOf(object));
    const generation = before.metadata.generation + Number(!sameJson(before.spec, object.spec));
    this.add({ ...object, metadata: { ...object.metadata, generation } });
  }

  #collect(owner) {
    this.remove(owner);
    this.#podsOf(owner).forEach(this.remove);
    if (owner.spec?.persistentVolumeClaimRetentionPolicy?.whenDeleted === 'Delete') this.#releaseClaims(owner, 0);
  }

  #podsOf = (workload) => this.list('Pod').filter(({ owner }) => owner === keyOf(workload));

  #releaseClaims(set, from) {
    for (const claim of this.list('PersistentVolumeClaim')) {
      if (claim.set === set.metadata.name && claim.ordinal >= from) this.#deleteClaim(claim, set.metadata.name);
    }
  }

  /** One round of the workload and Job controllers. */
  tick() {
    for (const workload of this.list('StatefulSet', 'Deployment')) this.#roll(workload);
    for (const job of this.list('Job').filter(({ status }) => !status && this.jobOutcome)) {
      job.status = {
        conditions: [{ type: this.jobOutcome, status: 'True', lastTransitionTime: this.now.toISOString() }],
      };
    }
  }

  /** A Deployment is treated like a set without claims: highest ordinal first, and one pod a round. */
  #roll(workload) {
    const { replicas, template, updateStrategy, persistentVolumeClaimRetentionPolicy } = workload.spec;
    const revision = hashOf(template);
    const partition = updateStrategy?.rollingUpdate.partition ?? 0;
    this.#podsOf(workload)
      .filter(({ ordinal }) => ordinal >= replicas)
      .forEach(this.remove);
    if (persistentVolumeClaimRetentionPolicy?.whenScaled === 'Delete') this.#releaseClaims(workload, replicas);
    const next = this.#podsOf(workload)
      .sort((a, b) => b.ordinal - a.ordinal)
      .find((pod) => pod.ordinal >= partition && (pod.revision !== revision || !isReady(pod)));
    if (next && next.revision !== revision) this.remove(next);
    for (let ordinal = 0; ordinal < replicas; ordinal++) this.#ensurePod(workload, ordinal, revision);
    const pods = this.#podsOf(workload);
    workload.status = {
      ...workload.status,
      observedGeneration: workload.metadata.generation,
      readyReplicas: pods.filter(isReady).length,
      updatedReplicas: pods.filter((pod) => pod.revision === revision).length,
    };
  }

  #ensurePod(workload, ordinal, revision) {
    const { template, volumeClaimTemplates = [] } = workload.spec;
    const name = `${workload.metadata.name}-${ordinal}`;
    for (const { metadata } of volumeClaimTemplates) {
      const claim = {
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        metadata: { ...metadata, name: `${metadata.name}-${name}` },
      };
      if (!this.#objects.has(keyOf(claim))) this.add({ ...claim, set: workload.metadata.name, ordinal });
    }
    if (this.get('Pod', name)) return;
    const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { ...template.metadata, name }, spec: template.spec };
    this.add({ ...pod, owner: keyOf(workload), ordinal, revision, status: podStatus(pod, this.waitingReason(pod)) });
  }

  /** Syncs and ticks until `test` passes, or else until nothing changes any more. */
  async run(test) {
    const snapshot = () => JSON.stringify([this.status, ...this.#objects.values()]);
    for (let round = 0; round < 200; round++) {
      const before = snapshot();
      const reply = await this.sync();
      if (test?.(reply)) return reply;
      this.tick();
      if (!test && before === snapshot()) return reply;
    }
    throw new Error(`it never got there; the status is ${JSON.stringify(this.status)}`);
  }
}

/** For `waitingReason`: the pods of a component do not start at this version. */
export function brokenAt(component, version, reason = 'ImagePullBackOff') {
  return ({ metadata }) =>
    metadata.labels.component === component && metadata.annotations['pravega.version'] === version && reason;
}
