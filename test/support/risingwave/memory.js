import jsonPatch from 'fast-json-patch';
import { ApiError } from '#dist/kit/kube/cluster.js';
import { sync } from '../offline.js';
import { risingWaveScaleView, scaleView } from './index.js';

const [guard] = risingWaveScaleView.definition.guards;

/** As admission and the API server would leave it, bound to the uid `U`. */
export function storedView(name, { targetRef, ...spec } = {}, metadata = {}, status = undefined) {
  const view = scaleView(
    { targetRef: { uid: 'U', ...targetRef }, replicas: 1, scalePolicy: [{ group: '' }], ...spec },
    { name, namespace: 'default', uid: `uid-${name}`, resourceVersion: '1', generation: 1, ...metadata },
  );
  return { ...view, status };
}

/** One RisingWave and its views, behind what matters of an API server: resourceVersions, and the guard. */
export class MemoryCluster {
  events = [];
  patches = [];
  reads = [];
  /** Awaited before each call, to let another writer in or to fail the call. */
  before = () => {};

  constructor(target, views) {
    this.target = target;
    this.views = views;
  }

  edit(change) {
    const edited = structuredClone(this.target);
    change(edited);
    edited.metadata.resourceVersion = String(Number(edited.metadata.resourceVersion) + 1);
    this.target = edited;
  }

  async get({ resource, name }) {
    await this.before('get', resource.kind);
    this.reads.push(`${resource.kind} ${name}`);
    return this.objects().find(({ kind, metadata }) => kind === resource.kind && metadata.name === name);
  }

  async create(_ref, { type, reason, message }) {
    this.events.push(`${type} ${reason}: ${message}`);
  }

  async patch({ subresource }, change) {
    await this.before('patch');
    this.patches.push(change);
    const { merge, operations } = JSON.parse(JSON.stringify(change));
    const version = merge?.metadata.resourceVersion ?? operations[0].value;
    if (version !== this.target.metadata.resourceVersion) throw new ApiError(409, 'the API server answered 409');
    if (subresource === 'status') {
      const scaleViews = merge.status.scaleViews ?? undefined;
      return this.edit((target) => (target.status = { ...target.status, scaleViews }));
    }
    const { spec } = jsonPatch.applyPatch(this.target, operations, true, false).newDocument;
    const [refusal] = guard.validate({ ...this.target, spec }, this.target);
    if (refusal) throw new ApiError(422, refusal.message);
    return this.edit((target) => (target.spec = spec));
  }

  objects() {
    return [this.target, ...this.views].filter(Boolean);
  }

  /** One hook call, whose status is stored. `related` stands for Metacontroller's cache; by default it is current. */
  async sync(view, related = this.objects()) {
    const hook = view.metadata.deletionTimestamp ? 'finalize' : 'sync';
    const { reply } = await sync(risingWaveScaleView, view, { hook, related, cluster: this });
    view.status = reply.status;
    return reply;
  }

  /** Syncs until one sends no patch, and returns that reply. */
  async settle(view) {
    for (let count = 0; count < 5; count++) {
      const sent = this.patches.length;
      const reply = await this.sync(view);
      if (this.patches.length === sent) return reply;
    }
    throw new Error(`${view.metadata.name} does not settle`);
  }
}
