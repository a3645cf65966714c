// A real control plane with Keelhook registered in it, exactly as `keelhook manifests` says.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { keelhook, MAIN, serve } from '../cli.js';
import { startDriver } from '../drivers/index.js';
import { eventually, freePorts, mustRun } from '../processes.js';
import { kubernetes } from '../programs.js';
import { createAdminAccount, signIn } from './accounts.js';
import { startControlPlane } from './control-plane.js';

export { lacksControlPlane } from './control-plane.js';

const NAMESPACE = 'keelhook';

/**
 * `operators` are the kinds to serve. The driver is not started until `lab.startDriver()`.
 * `plane` is a cluster that already runs; by default a new control plane is started. `settings` are values for
 * `--set`, `flags` go to each command, and `foreignCrds` is the YAML of CRDs that another operator would have installed.
 * Everything stops when `t` ends; the files stay if it failed.
 */
export async function startLab(t, operators, { plane, settings = [], flags = [], foreignCrds } = {}) {
  const state = mkdtempSync(join(tmpdir(), 'keelhook-lab-'));
  const lab = new Lab(state, plane ?? (await startControlPlane(state)), operators, [
    ...flags,
    ...settings.map((setting) => `--set=${setting}`),
  ]);
  t.teardown(() => lab.stop(t.passing()));
  await lab.install(foreignCrds);
  return lab;
}

/** A cluster with nothing of Keelhook in it. */
export async function startEmptyLab(t, plane) {
  const state = mkdtempSync(join(tmpdir(), 'keelhook-lab-'));
  const lab = new Lab(state, plane ?? (await startControlPlane(state)), [], []);
  t.teardown(() => lab.stop(t.passing()));
  return lab;
}

class Lab {
  #namespaces = 0;
  #stopping = new AbortController();

  constructor(state, plane, operators, flags) {
    const { api, kubectl, mustKubectl } = plane;
    const names = new Set(operators.map(({ definition }) => definition.name));
    const selection = [`--operators=${[...names].join(',')}`, ...flags];
    Object.assign(this, { state, plane, operators, selection, api, kubectl, mustKubectl });
  }

  async install(foreignCrds = '') {
    const { state, plane, api } = this;
    // First of all, because the garbage collector takes up to 30 s to notice a new kind.
    // The first marker keeps an older kubectl from taking the whole for JSON.
    const crds = `---\n${foreignCrds}\n---\n${await this.manifests('--only=crds')}`;
    await this.mustKubectl(['apply', '--server-side', '-f', '-'], crds);
    await this.awaitCrds();
    await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } });
    await this.mustKubectl(['apply', '-f', '-'], await this.manifests('--only=rbac'));
    await createAdminAccount(plane, NAMESPACE, 'metacontroller');
    const account = (name) => signIn(plane, NAMESPACE, name, join(state, `${name}.kubeconfig`));
    this.account = await account('keelhook');
    this.driverAccount = await account('metacontroller');

    await mustRun(process.execPath, [MAIN, 'certs', '--cert-dir', join(state, 'certs')]);
    this.ca = readFileSync(join(state, 'certs', 'ca.crt'), 'utf8');
    this.token = randomBytes(24).toString('hex');
    writeFileSync(join(state, 'token'), `${this.token}\n`);
    await this.createSecret(NAMESPACE, 'keelhook-tls', { 'ca.crt': this.ca });
    await this.createSecret(NAMESPACE, 'keelhook-token', { token: `${this.token}\n` });

    this.ports = await freePorts(3);
    await this.startService();
    const target = [
      `--admission-url=https://127.0.0.1:${this.ports[0]}`,
      `--ca-file=${join(state, 'certs', 'ca.crt')}`,
    ];
    await this.mustKubectl(['apply', '-f', '-'], await this.manifests('--only=webhooks', ...target));
    await this.#awaitWebhooks();
  }

  /** `kubectl wait` fails at once on a CRD that has no conditions yet. */
  awaitCrds() {
    return eventually('the CRDs', async () => {
      await this.mustKubectl(['wait', '--for=condition=Established', 'crd', '--all']);
      return true;
    });
  }

  /** The API server loads a webhook configuration some time after storing it. */
  async #awaitWebhooks() {
    const [{ type }] = this.operators;
    const probe = { apiVersion: type.apiVersion, kind: type.kind, metadata: { namespace: NAMESPACE, name: 'probe' } };
    await eventually('the webhooks to be called', async () => {
      await this.api.create(probe, '?dryRun=All').catch(() => {});
      return this.service.logs().some(({ route, outcome }) => route === 'validate' || outcome === 'denied');
    });
  }

  /** One of the commands that work on a cluster, as its administrator. */
  admin(...args) {
    const { signal } = this.#stopping;
    // One that still follows an operation would keep a failed test's process alive.
    return keelhook(args, { ...this.optionsFor(this.plane), signal }).catch((error) => {
      if (!signal.aborted) throw error;
    });
  }

  /** For a program that is to use the kubeconfig of `account`, and the lab's kubectl. */
  optionsFor({ kubeconfig }) {
    return { env: { KUBECONFIG: kubeconfig, PATH: `${join(kubernetes.prefix, 'bin')}:${process.env.PATH}` } };
  }

  manifests(...flags) {
    return mustRun(process.execPath, [MAIN, 'manifests', ...this.selection, ...flags]);
  }

  /** A replica of the service. The first, `this.service`, is the one that the cluster calls. */
  startReplica([admission, hooks, operations] = [0, 0, 0]) {
    return serve([
      ...['--host=127.0.0.1', `--admission-port=${admission}`, `--hook-port=${hooks}`, `--ops-port=${operations}`],
      ...[`--cert-dir=${join(this.state, 'certs')}`, `--token-file=${join(this.state, 'token')}`],
      ...[`--kubeconfig=${this.account.kubeconfig}`, '--drain-seconds=0', ...this.selection],
    ]);
  }

  async startService() {
    this.service = await this.startReplica(this.ports);
  }

  async startDriver(hookPort = this.ports[1]) {
    const list = await this.manifests('--only=controllers', `--hook-url=https://127.0.0.1:${hookPort}`, '-o', 'json');
    this.driver = await startDriver(this, JSON.parse(list).items);
  }

  /** With the driver stopped: a sync under way would put back the status that it read, even that of a paused parent. */
  async setStatus(parent, status) {
    await this.driver.stop();
    await this.api.patch(parent, { status }, '/status');
    await this.startDriver();
  }

  async createNamespace(labels) {
    const name = `test-${++this.#namespaces}`;
    await this.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
    await eventually('its service account', () =>
      this.api.get({ apiVersion: 'v1', kind: 'ServiceAccount' }, name, 'default'),
    );
    return name;
  }

  createSecret(namespace, name, stringData) {
    return this.api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name }, stringData });
  }

  /** Waits until the live object passes `test`, and returns it. */
  async until(object, what, test, options) {
    let live;
    const probe = async () => (live = await this.api.reread(object)) && test(live) && live;
    return eventually(what, probe, options).catch((error) => {
      throw new Error(`${error.message}; the last status was ${JSON.stringify(live?.status)}`);
    });
  }

  /** The writes that the driver and the service have sent, from the API server's audit log. */
  writes() {
    const ours = [this.account.username, this.driverAccount.username];
    return this.plane
      .writes()
      .filter(({ user }) => ours.includes(user.username))
      .map(({ verb, requestURI, responseStatus }) => `${verb} ${requestURI} ${responseStatus.code}`);
  }

  syncsOf({ metadata }) {
    return this.service
      .logs()
      .filter(({ route, uid, status }) => route === 'sync' && uid === metadata.uid && status === 200);
  }

  /**
   * The writes sent during `seconds`, once things have come to rest. An idle parent is not synced at all, which would
   * prove nothing, so the test keeps touching it. Also returns how many syncs that caused.
   */
  async writesWhileSettled(parent, seconds) {
    await eventually('writes to stop', async () => {
      const before = this.writes().length;
      await sleep(2000);
      return this.writes().length === before;
    });
    const [writes, syncs] = [this.writes().length, this.syncsOf(parent).length];
    for (let second = 0; second < seconds; second++) {
      await this.api.patch(parent, { metadata: { annotations: { 'example.com/touched': String(second) } } });
      await sleep(1000);
    }
    return { writes: this.writes().slice(writes), syncs: this.syncsOf(parent).length - syncs };
  }

  async stop(hasPassed) {
    this.#stopping.abort();
    await this.driver?.stop();
    await this.service?.stop();
    this.plane.stop();
    if (hasPassed) return rmSync(this.state, { recursive: true, force: true });
    writeFileSync(join(this.state, 'keelhook.log'), this.service?.stderr ?? '');
    writeFileSync(join(this.state, 'driver.log'), this.driver?.log() ?? '');
    console.error(`Logs are in ${this.state}`);
  }
}
