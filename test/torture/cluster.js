// One RedisCluster in a namespace of its own, with its clients, as its user sees and edits it.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignore } from '../support/lab/api.js';
import { Access } from './access.js';
import { Checker } from './checker.js';
import { Client, SentinelClient } from './clients.js';
import { Ledger } from './ledger.js';
import { imageOf } from './node/images.js';
import { REDIS_CLUSTER } from './node/store.js';
import { FORCE_MASTER, recoverAndJudge } from './recovery.js';
import { Member, Server } from './server.js';

const CREATION_SECONDS = 180;
const byName = new Intl.Collator('en', { numeric: true }).compare;

let count = 0;

export class Cluster {
  /** All have the same name, so that only their namespaces tell them apart. */
  name = 'db';
  clients = {};
  events = [];
  /** Only edits and graceful deletions so far. */
  isFaultFree = true;
  /** A volume was lost, put back or given a foreign snapshot. */
  hasAlteredVolumes = false;
  isClosed = false;
  #members = [];
  #listeners = [];
  #edits = Promise.resolve();
  #keelhookLog = [];
  #lastStatus;

  /** `setup` is `{ server, busyBox, replicas, sentinels, password, tls, directives, config }`. */
  constructor(history, setup, { isBystander = false } = {}) {
    const { lab } = history;
    const id = `c${++count}`;
    Object.assign(this, { history, lab, setup, isBystander, namespace: `torture-${id}` });
    this.access = new Access(this);
    this.directives = { ...setup.directives };
    this.object = { ...REDIS_CLUSTER, metadata: { namespace: this.namespace, name: this.name } };
    this.logs = join(history.directory, isBystander ? 'bystander' : '');
    Object.assign(this, this.judges(id));
    this.tenant = lab.node.admit(this.namespace, this.logs, (source, text) => this.note(source, text));
    this.#observe();
  }

  /** What records the writes and judges them, and the class that knows one run of a server. */
  judges(id) {
    this.ledger = new Ledger(id);
    return { checker: new Checker(this), Server };
  }

  note(source, text) {
    if (!this.isClosed) this.history.note(source, `${this.isBystander ? '(bystander) ' : ''}${text}`);
  }

  broke(promise, text) {
    if (!this.isClosed) this.history.broke(promise, `${this.isBystander ? 'in the bystander, ' : ''}${text}`);
  }

  #observe() {
    const { tenant, lab, namespace } = this;
    const listen = (emitter, event, listener) => {
      emitter.setMaxListeners(0).on(event, listener);
      this.#listeners.push(() => emitter.off(event, listener));
    };
    const ours = (listener) => (object, isGone) =>
      object.metadata.namespace === namespace && !isGone && listener(object);
    const mention = new RegExp(`${namespace}\\b`);
    listen(
      lab.node.store,
      'RedisCluster',
      ours((object) => this.#onStatus(object)),
    );
    listen(
      lab.node.store,
      'Event',
      ours((event) => this.#onEvent(event)),
    );
    listen(lab.plane, 'log', (line) => (mention.test(line) || line.includes(this.uid)) && this.#keelhookLog.push(line));
    tenant.on('error', (error) => this.history.crashed(error));
    tenant.on('started', (container) => {
      if (!container.pod.runsOnce)
        this.#members.push(new (container.pod.isServer ? this.Server : Member)(this, container));
    });
    tenant.on('exited', (container) => {
      const member = this.#members.find((known) => known.container === container);
      this.#members = this.#members.filter((known) => known !== member);
      if (member?.pod.isServer && !this.isClosed) this.checker.onExit(member);
    });
    const timer = setInterval(() => {
      this.checker.tick();
      // A server that hangs must not make the questions to it pile up.
      for (const server of this.servers.filter(({ isBusy }) => !isBusy)) {
        server.isBusy = true;
        server.sample().then(() => (server.isBusy = false));
      }
    }, 1000);
    this.#listeners.push(() => clearInterval(timer));
  }

  #onStatus({ status }) {
    const conditions = (status?.conditions ?? []).map(({ type, status, reason, message }) => {
      const isUsual = (type === 'Ready') === (status === 'True');
      return `${type}=${status}${isUsual ? '' : ` (${reason}: ${message})`}`;
    });
    const text = `master ${status?.redis?.masters?.join() ?? 'none'}; ${conditions.join('; ')}`;
    if (text !== this.#lastStatus) this.note('status', text);
    this.#lastStatus = text;
  }

  #onEvent({ involvedObject, reason, message }) {
    if (reason === 'SuccessfulPatch' || (involvedObject.kind !== REDIS_CLUSTER.kind && reason.startsWith('Successful')))
      return;
    this.events.push({ at: Date.now(), reason, message });
    this.note('event', `${reason}: ${message.slice(0, 400)}`);
  }

  async create(pace) {
    const { api } = this.lab.plane;
    const { namespace, name, setup } = this;
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, labels } });
    await api.create(this.#userConfig());
    const { redis, ...shape } = this.shape;
    const spec = {
      ...shape,
      redis: { ...redis, image: imageOf(setup.server, setup.busyBox), config: setup.config },
      ...(await this.access.create(setup)),
    };
    this.note('step', `create ${namespace}/${name}: ${JSON.stringify(setup)}`);
    this.uid = (await api.create({ ...this.object, spec })).metadata.uid;
    await setup.beforeSettling?.(this);
    await this.expect('the new cluster settles', () => this.isSettled, CREATION_SECONDS);
    await this.startClients(pace);
  }

  /** The part of a new cluster's spec that says which pods it has. */
  get shape() {
    return { redis: { replicas: this.setup.replicas }, sentinel: { replicas: this.setup.sentinels ?? 0 } };
  }

  async startClients(pace) {
    this.clients = {
      plain: new Client(this, 'plain', { ...pace, waits: false }).start(),
      ...(pace.waits && { waiting: new Client(this, 'waiting', pace).start() }),
      sentinel: new SentinelClient(this, 'sentinel-aware', pace).start(),
    };
    await this.write(20);
  }

  #userConfig() {
    const lines = Object.entries(this.directives).map((words) => `${words.join(' ')}\n`);
    const metadata = { namespace: this.namespace, name: `${this.name}-redis` };
    return { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { 'config-file': lines.join('') } };
  }

  get live() {
    return this.lab.node.store.get(REDIS_CLUSTER.kind, this.namespace, this.name);
  }

  condition(type) {
    return this.live?.status?.conditions?.find((condition) => condition.type === type) ?? {};
  }

  /** By the status, and by what really runs, since the status may not have caught up with a fault yet. */
  get isSettled() {
    const { metadata, spec, status } = this.live ?? {};
    if (status === undefined || status.observedGeneration !== metadata.generation) return false;
    const conditions = ['Ready', 'Progressing', 'Degraded'].map((type) => this.condition(type).status);
    return (
      conditions.join() === 'True,False,False' &&
      this.tenant.pods.every((pod) => pod.isReady && !pod.isEnding) &&
      this.servers.filter(({ isMaster }) => isMaster).length === 1 &&
      this.servers.filter(({ isReplicating }) => isReplicating).length === spec.redis.replicas - 1
    );
  }

  get servers() {
    return this.#running().filter(({ pod }) => pod.isServer);
  }

  get sentinels() {
    return this.#running().filter(({ pod }) => !pod.isServer);
  }

  #running() {
    return this.#members.filter(({ container }) => container.isRunning).sort((a, b) => byName(a.name, b.name));
  }

  /** Of several, the one that took the last write. */
  get master() {
    const masters = this.servers.filter(({ isMaster }) => isMaster);
    return masters.find((server) => server === this.ledger.writes.at(-1)?.server) ?? masters[0];
  }

  get replicas() {
    return this.servers.filter((server) => server !== this.master);
  }

  get replicasToConfirm() {
    return Math.max(this.live.spec.redis.replicas, this.tenant.pods.filter(({ isServer }) => isServer).length, 1) - 1;
  }

  /** Whether the ordinal that ends this name of a pod or a claim is part of the cluster, or would be on a restart. */
  isInUse(name) {
    const { replicas } = this.live.spec.redis;
    const ordinal = Number(name.split('-').at(-1));
    const stays = (pod) => pod.isServer && !pod.isEnding && pod.name.endsWith(`-${ordinal}`);
    return replicas === 0 || ordinal < replicas || this.tenant.pods.some(stays);
  }

  onVolume(claim) {
    return this.ledger.fromText(claim.contents());
  }

  sample() {
    return Promise.all(this.servers.map((server) => server.sample()));
  }

  /** Returns whether `test` came true in time. */
  async until(test, seconds) {
    const deadline = Date.now() + seconds * 1000;
    while (!(await test())) {
      if (Date.now() > deadline || this.isClosed) return false;
      await sleep(100);
    }
    return true;
  }

  /** As `until`, but ends the history if it does not. */
  async expect(what, test, seconds = 60) {
    if (!(await this.until(test, seconds)))
      this.history.fail(`expected within ${seconds} s: ${what} (${this.#lastStatus})`);
  }

  settled() {
    return this.expect('the cluster settles', () => this.isSettled, 180);
  }

  /** Waits for so many more writes through the Service. */
  write(writes) {
    const { times } = this.clients.plain;
    const wanted = times.length + writes;
    return this.expect(`${writes} writes through the Service`, () => times.length >= wanted, 60 + writes / 5);
  }

  /** Edits keep their order, and are tried again while the webhook is down. */
  #patch(change) {
    const attempt = () => this.lab.plane.api.patch(this.object, change).catch(ignore(500));
    const edit = this.#edits.then(async () => {
      let stored;
      while (!this.isClosed && !(stored = await attempt())) await sleep(1000);
      this.note('step', `stored ${JSON.stringify(change)}`);
      await this.until(() => this.live.metadata.generation >= stored.metadata.generation, 10);
    });
    this.#edits = edit.catch(() => {});
    return edit;
  }

  edit(spec) {
    return this.#patch({ spec });
  }

  /** `null` removes the annotation. */
  forceMaster(name) {
    return this.#patch({ metadata: { annotations: { [FORCE_MASTER]: name } } });
  }

  /** Resolves to the request, which differs from every earlier one. */
  async switchOverTo(name) {
    const request = `${name}@${Date.now()}`;
    await this.#patch({ metadata: { annotations: { 'anywhy.github.io/switchover-to': request } } });
    return request;
  }

  async setDirective(name, value) {
    this.directives[name] = value;
    const config = this.#userConfig();
    await this.lab.plane.api.patch(config, { data: config.data });
  }

  async delete(pod, options) {
    pod.isDeletedByUser = true;
    const preconditions = { uid: pod.object.metadata.uid };
    await this.lab.plane.api.delete(pod.object, { ...options, preconditions }).catch(ignore(404, 409));
  }

  recoverAndJudge() {
    return recoverAndJudge(this);
  }

  stopClients() {
    return Promise.all(Object.values(this.clients).map((client) => client.stop()));
  }

  async close() {
    const { plane, node } = this.lab;
    this.isClosed = true;
    for (const stop of this.#listeners) stop();
    appendFileSync(join(this.logs, 'keelhook.log'), `${this.#keelhookLog.join('\n')}\n`);
    appendFileSync(join(this.logs, 'rediscluster.json'), `${JSON.stringify(this.live ?? {}, undefined, 2)}\n`);
    await this.stopClients();
    await this.checker.idle();
    await plane.api.delete(this.object).catch(ignore(404));
    await node.evict(this.namespace);
    node.services.stale.delete(this.namespace);
    // Deleting the namespace would cost a request for every kind that the API server has.
    for (const resource of ['apps/v1/statefulsets', 'batch/v1/jobs', 'v1/pods', 'v1/persistentvolumeclaims']) {
      const type = { apiVersion: resource.replace(/\/\w+$/, ''), resource: resource.split('/').at(-1) };
      await plane.api.send('DELETE', await plane.api.path(type, this.namespace), { gracePeriodSeconds: 0 });
    }
  }
}
