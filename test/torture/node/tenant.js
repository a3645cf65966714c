// One namespace on the node: its pods and volumes, the faults that apply to them, and its timeline.
import { EventEmitter } from 'node:events';
import { mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { ignore } from '../../support/lab/api.js';
import { Claim } from './claim.js';
import { ADDRESSES } from './network.js';
import { Pod } from './pod.js';

/** A kubelet takes up to a minute. */
const VOLUME_REFRESH_MS = 20_000;

/** Emits `started` and `exited` with a container, and `error` for a fault of the runner itself. */
export class Tenant extends EventEmitter {
  claims = new Map();
  /** Names of pods that stay Pending. */
  unschedulable = new Set();
  /** By pod name: the IP of the next such pod, and further arguments for its server. */
  reservedIps = new Map();
  extraArguments = new Map();
  /** How many containers have been started under each pod name. */
  starts = new Map();
  isClosed = false;
  #pods = new Map();
  #cuts = new Set();

  constructor(node, namespace, logs, note) {
    super();
    Object.assign(this, { node, namespace, logs, note, directory: join(node.directory, namespace) });
    mkdirSync(logs, { recursive: true });
    this.on('started', ({ pod, spec, log }) =>
      pod.note(`starts ${spec.image} at ${pod.ip}, logging to ${basename(log)}`),
    );
    this.on('exited', ({ pod, exitCode, cause }) =>
      pod.note(`exited with ${exitCode} (${cause?.text ?? 'by itself'})`),
    );
  }

  /** Also those whose object is gone while their processes are not. */
  get pods() {
    return [...this.#pods.values()].sort((a, b) => a.name.localeCompare(b.name));
  }

  onPod(object, isGone) {
    const { uid } = object.metadata;
    if (this.#pods.has(uid)) return this.#pods.get(uid).update(object, isGone);
    if (isGone || object.metadata.deletionTimestamp) return;
    const pod = new Pod(this.node, this, object);
    this.#pods.set(uid, pod);
    if (this.isClosed) pod.isEnding = true;
    pod.done.then(() => this.#pods.delete(uid));
  }

  onClaim(object, isGone) {
    const { name } = object.metadata;
    if (isGone || this.isClosed || this.claims.has(name)) return;
    this.claims.set(name, new Claim(this.node.shell, join(this.directory, name)));
    const status = { phase: 'Bound', accessModes: object.spec.accessModes, capacity: object.spec.resources.requests };
    this.node.api
      .patch(object, { status }, '/status')
      .catch(ignore(404))
      .catch((error) => this.emit('error', error));
  }

  onSourceOfFiles() {
    setTimeout(() => this.pods.forEach((pod) => pod.refreshVolumes()), VOLUME_REFRESH_MS);
  }

  nextLog(name) {
    this.starts.set(name, (this.starts.get(name) ?? 0) + 1);
    return join(this.logs, `${name}.${this.starts.get(name)}.log`);
  }

  takeReservedIp(name) {
    const ip = this.reservedIps.get(name);
    this.reservedIps.delete(name);
    return ip;
  }

  /**
   * Cuts the links between two lists of ends, and returns the function that mends them. An end is a pod's name, which
   * covers later pods of that name, or `servers`, `sentinels`, `keelhook`, `clients` or `dns`.
   */
  async cut(these, those) {
    const cut = [these, those];
    this.#cuts.add(cut);
    await this.applyCuts();
    return () => {
      this.#cuts.delete(cut);
      return this.applyCuts();
    };
  }

  #addressesOf(ends) {
    const pods = this.pods.filter(
      (pod) => ends.includes(pod.name) || ends.includes(pod.isServer ? 'servers' : 'sentinels'),
    );
    return [...pods.map(({ ip }) => ip), ...ends.map((end) => ADDRESSES[end])].filter(Boolean);
  }

  #cutPairs() {
    return [...this.#cuts].flatMap(([these, those]) =>
      this.#addressesOf(these).flatMap((a) => this.#addressesOf(those).map((b) => [a, b])),
    );
  }

  applyCuts() {
    return this.node.network.setCuts(this, this.#cutPairs());
  }

  isCut(a, b) {
    return this.#cutPairs().some((pair) => pair.includes(a) && pair.includes(b));
  }

  async close() {
    this.isClosed = true;
    this.#cuts.clear();
    await Promise.all(this.pods.flatMap((pod) => [pod.remove(), pod.done]));
    await Promise.all([...this.claims.values()].map((claim) => claim.destroy()));
    await rm(this.directory, { recursive: true, force: true });
  }
}
