import { ApiServer } from '../../simulation/api-server.js';
import { NOW, sync } from '../offline.js';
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

/** One RisingWave and its views, on the simulation's API server, with the guard as its webhook. */
export class MemoryCluster {
  events = [];
  patches = [];
  reads = [];
  /** Awaited before each call, to let another writer in or to fail the call. */
  before = () => {};

  #api = new ApiServer({
    timestamp: NOW.toISOString(),
    written() {},
    system: { refuses: (object, old) => !this.#isUnguarded && [...guard.validate(object, old)].length > 0 },
  });
  #isUnguarded = false;

  constructor(target, views) {
    if (target) this.#api.seed(target);
    this.views = views;
  }

  get target() {
    return this.#api.list('RisingWave')[0];
  }

  /** A write by someone whom the guard lets through. */
  edit(change) {
    const edited = structuredClone(this.target);
    change(edited);
    this.#isUnguarded = true;
    this.#api.update(edited);
    this.#isUnguarded = false;
  }

  deleteTarget() {
    this.#api.delete(this.target);
  }

  async get({ resource, name }) {
    await this.before('get', resource.kind);
    this.reads.push(`${resource.kind} ${name}`);
    return this.objects().find(({ kind, metadata }) => kind === resource.kind && metadata.name === name);
  }

  async create(_ref, { type, reason, message }) {
    this.events.push(`${type} ${reason}: ${message}`);
  }

  async patch({ resource, name }, change) {
    await this.before('patch');
    this.patches.push(change);
    this.#api.patch(resource.kind, name, JSON.parse(JSON.stringify(change)));
  }

  objects() {
    return [this.target, ...this.views].filter(Boolean);
  }

  /** One hook call, whose status is stored. `related` stands for Metacontroller's cache; by default it is current. */
  async sync(view, related = this.objects()) {
    const hook = view.metadata.deletionTimestamp ? 'finalize' : 'sync';
    const { reply } = await sync(risingWaveScaleView, view, { hook, related, cluster: this });
    view.status = reply.status;
    if (reply.annotations) {
      const entries = Object.entries({ ...view.metadata.annotations, ...reply.annotations });
      view.metadata.annotations = Object.fromEntries(entries.filter(([, value]) => value !== null));
    }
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
