// The life of one pod, from binding to removal, as a scheduler and a kubelet would lead it.
import { chmodSync, mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignore } from '../../support/lab/api.js';
import { Container } from './container.js';
import { environmentOf, MissingInput, writeVolume } from './pod-inputs.js';
import { conditionsOf, statusOf } from './pod-status.js';

export const NODE_NAME = 'torture';
const NODE_GRACE_MS = 40_000;
const BACK_OFF_SECONDS = [0.5, 2, 4, 8];
const STABLE_MS = 15_000;

export class Pod {
  isReady = false;
  readySince = new Date();
  restarts = 0;
  isEnding = false;
  isGone = false;
  /** While above 0, an ended container is not restarted. */
  keptDown = 0;
  #losses = 0;
  #lossTimer;
  #reports = Promise.resolve();
  #reported;

  /** `tenant` is told what happens, and says which faults apply: see `Tenant`. */
  constructor(node, tenant, object) {
    const { name, uid, labels } = object.metadata;
    object.spec.volumes ??= [];
    Object.assign(this, { node, tenant, object, name, directory: join(tenant.directory, uid) });
    this.isServer = labels['app.kubernetes.io/component'] === 'redis';
    this.runsOnce = object.spec.restartPolicy === 'Never';
    this.done = this.#guarded(this.#live());
  }

  get ip() {
    return this.link?.ip;
  }

  get isLost() {
    return this.#losses > 0;
  }

  #guarded(promise) {
    return promise.catch((error) => this.tenant.emit('error', error));
  }

  note(text) {
    this.tenant.note('kubelet', `${this.name} ${text}`);
  }

  update(object, isGone) {
    const editable = ({ metadata }) => JSON.stringify([metadata.labels, metadata.annotations]);
    const wasEdited = editable(object) !== editable(this.object);
    object.spec.volumes ??= [];
    this.object = object;
    const { deletionTimestamp, deletionGracePeriodSeconds } = object.metadata;
    if (isGone || deletionGracePeriodSeconds === 0) this.#guarded(this.remove());
    else if (deletionTimestamp && !this.isEnding) this.#guarded(this.#shutDown(deletionGracePeriodSeconds));
    else if (wasEdited) this.refreshVolumes();
  }

  /** Its object is gone, so there is no grace period. */
  async remove() {
    Object.assign(this, { isEnding: true, isGone: true });
    await this.#nodeIsUp();
    await this.container?.kill({ text: 'a forced deletion', isFault: true });
  }

  /** The kubelet falls silent; in time the node controller marks the pod. Returns the function that ends this. */
  loseNode() {
    if (this.#losses++ === 0) this.#lossTimer = setTimeout(() => this.#guarded(this.#markNotReady()), NODE_GRACE_MS);
    return () => {
      if (--this.#losses === 0) clearTimeout(this.#lossTimer);
    };
  }

  async #markNotReady() {
    this.note('is marked not Ready, since its node is silent');
    Object.assign(this, { isReady: false, readySince: new Date() });
    await this.#patchStatus({ conditions: conditionsOf(false, this.readySince) });
  }

  async #nodeIsUp() {
    while (this.isLost && !this.tenant.isClosed) await sleep(100);
  }

  /** Returns `false` if the pod is deleted first. */
  async #until(test) {
    while (!this.isEnding && !test()) await sleep(50);
    return !this.isEnding;
  }

  async #live() {
    const { spec } = this.object;
    if (spec.containers.length > 1 || spec.initContainers)
      throw new Error('the stand-in kubelet runs one container a pod');
    if (await this.#until(() => !this.tenant.unschedulable.has(this.name))) {
      await this.#bind();
      if (await this.#until(() => this.#mountVolumes())) await this.#runContainers();
    }
    await this.#nodeIsUp();
    await this.link?.detach();
    this.link = undefined;
    await this.tenant.applyCuts();
    if (this.claim?.user === this) this.claim.user = undefined;
    await this.#reports;
    const options = { gracePeriodSeconds: 0, preconditions: { uid: this.object.metadata.uid } };
    if (!this.isGone) await this.node.api.delete(this.object, options).catch(ignore(404, 409));
    await rm(this.directory, { recursive: true, force: true });
  }

  async #bind() {
    const { name, uid } = this.object.metadata;
    const binding = { apiVersion: 'v1', kind: 'Binding', metadata: { name, uid }, target: { name: NODE_NAME } };
    const { api } = this.node;
    await api.send('POST', `${await api.pathOf(this.object)}/binding`, binding).catch(ignore(404, 409, 500));
  }

  #mountVolumes() {
    const claimName = this.object.spec.volumes.find((volume) => volume.persistentVolumeClaim)?.persistentVolumeClaim
      .claimName;
    const problem = this.refreshVolumes();
    if (problem) {
      if (problem !== this.problem) this.note(`waits: ${problem}`);
      this.problem = problem;
      this.#report();
      return false;
    }
    if (claimName === undefined) return true;
    this.claim = this.tenant.claims.get(claimName);
    if (this.claim) this.claim.user ??= this;
    return this.claim?.user === this;
  }

  /** Returns what is missing, if anything. A running pod then keeps the files that it has. */
  refreshVolumes() {
    if (this.isLost || this.isEnding) return undefined;
    try {
      for (const volume of this.object.spec.volumes.filter(({ persistentVolumeClaim }) => !persistentVolumeClaim)) {
        const directory = join(this.directory, 'volumes', volume.name);
        mkdirSync(directory, { recursive: true });
        if (volume.emptyDir) chmodSync(directory, 0o777);
        else writeVolume(this.node.store, this.object, volume, directory);
      }
      this.env = environmentOf(this.node.store, this.object, this.ip);
    } catch (error) {
      if (error instanceof MissingInput) return error.message;
      throw error;
    }
  }

  async #runContainers() {
    await this.claim?.mounted;
    this.link = await this.node.network.attach(this, this.tenant.takeReservedIp(this.name));
    await this.tenant.applyCuts();
    let crashes = 0;
    while (
      await this.#until(() => this.keptDown === 0 && !this.claim?.locks && !this.isLost && !this.refreshVolumes())
    ) {
      const { startedAt, finishedAt } = await this.#runContainer();
      if (this.runsOnce) return this.#finish();
      crashes = finishedAt - startedAt > STABLE_MS ? 0 : Math.min(crashes + 1, BACK_OFF_SECONDS.length - 1);
      this.isBackingOff = crashes > 1 && !this.isEnding;
      this.#setReady(false);
      const restartAt = Date.now() + BACK_OFF_SECONDS[crashes] * 1000;
      await this.#until(() => Date.now() >= restartAt);
    }
  }

  /** The pod of a Job stays until it is deleted. */
  async #finish() {
    this.#setReady(false);
    await this.#until(() => false);
  }

  async #runContainer() {
    const { containers, volumes } = this.object.spec;
    const [{ image, volumeMounts = [], startupProbe }] = containers;
    const sourceOf = ({ name, subPath = '' }) => {
      const isClaim = volumes.find((volume) => volume.name === name).persistentVolumeClaim;
      return join(isClaim ? this.claim.path : join(this.directory, 'volumes', name), subPath);
    };
    this.previous = this.container;
    if (this.previous) this.restarts++;
    const container = new Container(this, {
      root: join(this.directory, `root${this.restarts}`),
      log: this.tenant.nextLog(this.name),
      mounts: [...this.node.images.mountsOf(image), ...volumeMounts.map((mount) => [sourceOf(mount), mount.mountPath])],
      env: this.env,
      extraArguments: this.tenant.extraArguments.get(this.name) ?? '',
    });
    this.container = container;
    this.tenant.emit('started', container);
    await container.started;
    this.#report();
    this.#guarded(startupProbe ? this.#probeStartup(container) : this.#probeAll(container));
    await container.exited;
    this.tenant.emit('exited', container);
    return container;
  }

  /** Calls `onVerdict` whenever a threshold is reached, until that returns true or the container ends. */
  async #probe(container, probe, onVerdict) {
    if (!probe.exec) throw new Error('the stand-in kubelet runs only exec probes');
    let [last, streak] = [undefined, 0];
    await sleep(Math.max(1, probe.initialDelaySeconds ?? 0) * 1000);
    while (container.isRunning) {
      await this.#nodeIsUp();
      const period = sleep(probe.periodSeconds * 1000);
      const passed = await container.exec(probe.exec.command, probe.timeoutSeconds);
      [last, streak] = [passed, passed === last ? streak + 1 : 1];
      const isVerdict = streak >= (passed ? probe.successThreshold : probe.failureThreshold);
      if (isVerdict && container.isRunning && !this.isLost && (await onVerdict(passed))) return;
      await period;
    }
  }

  #probeStartup(container) {
    return this.#probe(container, container.spec.startupProbe, async (passed) => {
      await (passed ? this.#probeAll(container) : this.#failProbe(container, 'startup'));
      return true;
    });
  }

  async #probeAll(container) {
    const { readinessProbe, livenessProbe } = container.spec;
    if (!readinessProbe) this.#setReady(true);
    await Promise.all([
      readinessProbe && this.#probe(container, readinessProbe, (passed) => this.#setReady(passed)),
      livenessProbe &&
        this.#probe(container, livenessProbe, (passed) => !passed && this.#failProbe(container, 'liveness')),
    ]);
  }

  async #failProbe(container, kind) {
    if (this.isEnding) return true;
    this.note(`failed its ${kind} probe`);
    await this.#stop(container, { text: `its ${kind} probe` }, this.object.spec.terminationGracePeriodSeconds);
    return true;
  }

  async #shutDown(graceSeconds) {
    this.isEnding = true;
    const text = this.isDeletedByUser ? 'a deletion by the user' : 'a deletion by Keelhook or the StatefulSet';
    this.note(`is terminating after ${text}`);
    await this.#nodeIsUp();
    if (this.container?.isRunning)
      await this.#stop(this.container, { text, isByUser: this.isDeletedByUser }, graceSeconds);
  }

  async #stop(container, cause, graceSeconds) {
    const deadline = Date.now() + graceSeconds * 1000;
    container.cause ??= cause;
    await container.started;
    const hook = container.spec.lifecycle?.preStop?.exec.command;
    if (hook) {
      const passed = await container.exec(hook, graceSeconds, container.log);
      this.note(`ended its preStop hook${passed ? '' : ', which failed'}`);
    }
    await this.#nodeIsUp();
    container.terminate();
    await Promise.race([container.exited, sleep(Math.max(2000, deadline - Date.now()))]);
    await this.#nodeIsUp();
    await container.kill({ ...cause, text: `${cause.text}, at the end of the grace period` });
  }

  #setReady(isReady) {
    if (isReady !== this.isReady) {
      Object.assign(this, { isReady, readySince: new Date() });
      this.note(isReady ? 'is Ready' : 'is not Ready');
    }
    this.#report();
  }

  #report() {
    this.#reports = this.#guarded(
      this.#reports.then(async () => {
        await this.#nodeIsUp();
        await this.#patchStatus(statusOf(this));
      }),
    );
  }

  async #patchStatus(status) {
    const text = JSON.stringify(status);
    if (this.isGone || text === this.#reported) return;
    this.#reported = text;
    // The uid keeps this from reaching a later pod of the same name.
    const change = { metadata: { uid: this.object.metadata.uid }, status };
    const send = () => this.node.api.patch(this.object, change, '/status');
    // The API server can close a kept connection just as it is used again.
    const sendAgain = (error) => (error.code === 'ECONNRESET' ? send() : Promise.reject(error));
    await send()
      .catch(sendAgain)
      .catch((error) => {
        if (!/metadata\.uid/.test(error.message)) ignore(404, 409)(error);
      });
  }
}
