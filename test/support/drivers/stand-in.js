// Plays Metacontroller where its binary cannot be had. The real one is the judge: when they differ, this is wrong.
import { setMaxListeners } from 'node:events';
import { Api } from '../lab/api.js';
import { Controller } from './stand-in-controller.js';

const FIRST_BACKOFF_MS = 5;
const MAX_BACKOFF_MS = 1_000_000;

/** Watches, and decides when each parent is synced: one pass at a time, with timers and backoff. */
export class StandIn {
  #abort = new AbortController();
  #caches = new Map();
  #parents = new Map();
  #lines = [];
  #isScheduled = false;
  #controllers = [];

  static async start(account, objects) {
    const standIn = new StandIn();
    // One for each watch.
    setMaxListeners(0, standIn.signal);
    standIn.api = new Api(account);
    standIn.#controllers = await Promise.all(objects.map((object) => Controller.start(standIn, object)));
    standIn.#wake();
    return standIn;
  }

  get signal() {
    return this.#abort.signal;
  }

  /** The live view of a type: `{ apiVersion, kind, cache }`. Each has its own watch, so views can disagree. */
  watch({ apiVersion, resource }) {
    const key = `${apiVersion} ${resource}`;
    const begin = async () => {
      const { kind } = await this.api.resolve({ apiVersion, resource });
      const cache = await this.api.mirror({ apiVersion, resource }, this.signal, () => this.#wake());
      return { apiVersion, kind, cache };
    };
    if (!this.#caches.has(key)) this.#caches.set(key, begin());
    return this.#caches.get(key);
  }

  #wake() {
    if (this.#isScheduled || this.signal.aborted) return;
    this.#isScheduled = true;
    setImmediate(() => {
      this.#isScheduled = false;
      for (const controller of this.#controllers) {
        for (const parent of controller.parents()) this.#consider(controller, parent);
      }
    });
  }

  #consider(controller, parent) {
    const key = `${controller.object.metadata.name} ${parent.metadata.uid}`;
    if (!this.#parents.has(key)) this.#parents.set(key, { failures: 0 });
    const state = this.#parents.get(key);
    const seen = controller.fingerprint(parent);
    if (this.signal.aborted || state.pass || (seen === state.seen && !state.isDue)) return;
    Object.assign(state, { seen, isDue: false });
    state.pass = this.#pass(controller, parent, state).finally(() => {
      state.pass = undefined;
      this.#wake();
    });
  }

  async #pass(controller, parent, state) {
    const again = (milliseconds) => {
      const dueAt = performance.now() + milliseconds;
      if (state.dueAt <= dueAt) return;
      clearTimeout(state.timer);
      const fire = () => {
        Object.assign(state, { isDue: true, dueAt: undefined });
        this.#wake();
      };
      Object.assign(state, { dueAt, timer: setTimeout(fire, milliseconds).unref() });
    };
    const { resyncPeriodSeconds } = controller.object.spec;
    if (resyncPeriodSeconds !== undefined) again(resyncPeriodSeconds * 1000);
    try {
      const resyncAfterSeconds = await controller.sync(parent);
      state.failures = 0;
      if (resyncAfterSeconds > 0) again(resyncAfterSeconds * 1000);
    } catch (error) {
      if (error.retryAfter !== undefined) return again(error.retryAfter * 1000);
      this.#lines.push(`${parent.metadata.namespace}/${parent.metadata.name}: ${error.stack}`);
      if (!this.signal.aborted) await this.#reportError(parent, error, state);
      if (error.resyncAfterSeconds > 0) again(error.resyncAfterSeconds * 1000);
      again(Math.min(FIRST_BACKOFF_MS * 2 ** state.failures++, MAX_BACKOFF_MS));
    }
  }

  /** Metacontroller folds repeats into one Event. Here each is an Event of its own, with the time of the first. */
  #reportError({ apiVersion, kind, metadata: { namespace, name, uid } }, error, state) {
    const now = new Date().toISOString();
    if (state.error?.message !== error.message) state.error = { message: error.message, since: now };
    const event = {
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { namespace: namespace ?? 'default', generateName: `${name}.sync-` },
      involvedObject: { apiVersion, kind, namespace, name, uid },
      type: 'Warning',
      reason: 'SyncError',
      message: `Sync error: ${error.message}`,
      firstTimestamp: state.error.since,
      lastTimestamp: now,
    };
    return this.api.create(event).catch((failure) => this.#lines.push(failure.message));
  }

  log() {
    return this.#lines.join('\n');
  }

  async stop() {
    this.#abort.abort();
    await Promise.all([...this.#parents.values()].map(({ pass }) => pass));
    this.api.close();
  }
}
