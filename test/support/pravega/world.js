// One PravegaCluster on the simulation's API server and controllers, which a test steps by hand.
import { planWrites, withControllerLabel } from '#dist/model/apply.js';
import { ApiServer, isOwnedBy, merged } from '../../simulation/api-server.js';
import { crashPod, runPod } from '../../simulation/kubelet.js';
import { CLAIM, endJob, hasEnded, runControllers } from '../../simulation/kubernetes.js';
import { admit, NOW, stored, sync } from '../offline.js';
import { conditionOf, pravega } from './index.js';

export class World {
  now = NOW;
  /** Why a new pod's main container waits; nothing for one that starts. */
  waitingReason = () => undefined;
  /** How running Jobs end: `Complete`, `Failed`, or not yet. */
  jobOutcome = 'Complete';
  events = [];
  /** `{ claim, by }`, where `by` is `keelhook` or `kubernetes`. */
  deletedClaims = [];
  api = new ApiServer(this);
  /** By uid, for the pods that `setWaiting` has named. */
  #reasons = new Map();
  system = {
    start: (_world, pod) =>
      this.#reasons.has(pod.metadata.uid) ? this.#reasons.get(pod.metadata.uid) : this.waitingReason(pod),
    runJob: () => false,
  };

  /** A cluster whose pods are all ready. */
  static async running(manifest) {
    const world = await World.created(manifest);
    await world.run();
    return world;
  }

  static async created(manifest) {
    const { object, problems } = await admit(pravega, manifest);
    if (!object) throw new Error(problems.join('; '));
    const world = Object.assign(new World(), {
      parent: stored({ ...object, apiVersion: pravega.type.apiVersion }, { uid: 'parent' }),
    });
    // So that its children have an owner.
    world.api.seed(structuredClone(world.parent));
    return world;
  }

  get status() {
    return this.parent.status;
  }

  condition = (type) => conditionOf(this.status, type);
  get = (kind, name) => this.api.get(kind, name);
  list = (...kinds) => kinds.flatMap((kind) => this.api.list(kind));
  names = (kind) =>
    this.list(kind)
      .map(({ metadata }) => metadata.name)
      .sort();
  add = (object) => this.api.create(object, 'user');

  /** At once, whatever its finalizers. */
  remove = (object) => {
    const { metadata } = this.api.latest(object);
    this.api.update({ ...this.api.latest(object), metadata: { ...metadata, finalizers: [] } }, 'user');
    if (this.api.latest(object)) this.api.delete(object, 'user');
  };

  /** Restarts a pod's main container, which then waits for this reason, or runs without one. */
  setWaiting(name, reason) {
    const pod = this.get('Pod', name);
    this.#reasons.set(pod.metadata.uid, reason);
    if (reason) crashPod(this, pod, true);
    else runPod(this, pod);
  }

  get timestamp() {
    return this.now.toISOString();
  }

  written({ after, by, isDeletion }) {
    if (after.kind === CLAIM && isDeletion && by !== 'user') this.deletedClaims.push({ claim: after, by });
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
    const children = this.api.all().filter((object) => object.kind !== CLAIM && isOwnedBy(object, parent));
    const related = this.list('Pod', CLAIM, 'StatefulSet', 'Deployment');
    const hook = parent.metadata.deletionTimestamp ? 'finalize' : 'sync';
    const reply = await sync(operator, parent, { hook, now, children, related, cluster: this.#cluster(live) });
    const desired = reply.children.map((child) => withControllerLabel(parent, child));
    const writes = planWrites(parent, children, desired);
    for (const write of writes) if (!losing(write)) this.api[write.verb](write.object, 'keelhook');
    if (!losing('status')) this.parent = { ...parent, status: reply.status };
    return { ...reply, writes };
  }

  /** `live` overrides what the API server answers, to make the request stale. */
  #cluster(live) {
    return {
      get: async ({ resource: { kind }, name }) =>
        kind === 'PravegaCluster' ? this.parent : (live ?? this.get)(kind, name),
      create: async (_ref, event) => this.events.push(event),
      delete: async ({ resource, name, uid }) =>
        this.api.delete({ kind: resource.kind, metadata: { name, uid } }, 'keelhook'),
    };
  }

  /** Two passes of Kubernetes' controllers, in which a pod can stop and its successor start. */
  tick() {
    for (const job of this.list('Job')) if (this.jobOutcome && !hasEnded(job)) endJob(this, job, this.jobOutcome);
    runControllers(this);
    runControllers(this);
  }

  /** Syncs and ticks until `test` passes, or else until nothing changes any more. */
  async run(test) {
    const snapshot = () => JSON.stringify([this.status, this.api.version]);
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
