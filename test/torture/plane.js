// The control plane, with any build of Keelhook registered as that build's own `keelhook manifests` says.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { appendFileSync, createWriteStream, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { NODE_OPTIONS } from '#dist/manifests/deployment.js';
import { startDriver } from '../support/drivers/index.js';
import { createAdminAccount, signIn } from '../support/lab/accounts.js';
import { connect } from '../support/lab/control-plane.js';
import { ROOT } from '../support/paths.js';
import { eventually, mustRun } from '../support/processes.js';
import { kubernetes } from '../support/programs.js';
import { REDIS_CLUSTER } from './node/store.js';

const NAMESPACE = 'keelhook';
const PORTS = { admission: 8443, hook: 9443, ops: 8080 };
const SELECTION = '--operators=redis';

/** Emits `log` with each line of Keelhook's, and `note` when it or the driver stops or starts. */
export class Plane extends EventEmitter {
  #keelhook;
  #driver;

  constructor(state, logs, checkout) {
    super().setMaxListeners(0);
    Object.assign(this, { state, logs, checkout, certs: join(state, 'certs') });
    mkdirSync(state, { recursive: true });
    this.log = createWriteStream(join(logs, 'keelhook.log'));
  }

  get isUp() {
    return this.#keelhook !== undefined && this.#driver !== undefined;
  }

  get keelhookPid() {
    return this.#keelhook?.pid;
  }

  async install() {
    const { state } = this;
    const env = {
      KUBE_ENV: kubernetes.prefix,
      APISERVER_ARGS:
        '--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection --enable-priority-and-fairness=false',
      MANAGER_ARGS: '--controllers=statefulset,job,garbagecollector,serviceaccount',
      // Memory is plentiful, and processors are not.
      GOGC: '400',
    };
    await mustRun('bash', [join(ROOT, 'test/support/lab/control-plane.sh'), 'start', state], { env });
    const { api, access, mustKubectl } = connect(state);
    Object.assign(this, { api, access, mustKubectl });
    await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } });
    await Promise.all([this.#applyDefinitions(), this.#command('certs', '--cert-dir', this.certs)]);
    await createAdminAccount(this, NAMESPACE, 'metacontroller');
    const account = (name) => signIn(this, NAMESPACE, name, join(state, `${name}.kubeconfig`));
    this.account = await account('keelhook');
    this.driverAccount = await account('metacontroller');
    const token = randomBytes(24).toString('hex');
    writeFileSync(join(state, 'token'), token);
    const secrets = {
      'keelhook-tls': { 'ca.crt': readFileSync(join(this.certs, 'ca.crt'), 'utf8') },
      'keelhook-token': { token },
    };
    for (const [name, stringData] of Object.entries(secrets))
      await api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { namespace: NAMESPACE, name }, stringData });
    await this.start();
    await this.#awaitWebhooks();
  }

  #command(...args) {
    return mustRun(process.execPath, [join(this.checkout, 'bundle/main.js'), ...args]);
  }

  async #applyDefinitions() {
    const target = [`--admission-url=https://127.0.0.1:${PORTS.admission}`, `--ca-file=${join(this.certs, 'ca.crt')}`];
    const manifests = (...flags) => this.#command('manifests', SELECTION, ...flags);
    const apply = (text) => this.mustKubectl(['apply', '--server-side', '--force-conflicts', '-f', '-'], text);
    await apply(`${await manifests('--only=crds')}\n---\n${await manifests('--only=rbac')}`);
    await eventually('the certificates', () => readFileSync(join(this.certs, 'ca.crt')));
    await apply(await manifests('--only=webhooks', ...target));
    const controllers = await manifests(
      '--only=controllers',
      `--hook-url=https://127.0.0.1:${PORTS.hook}`,
      '-o',
      'json',
    );
    this.controllers = JSON.parse(controllers).items;
    await this.awaitCrds();
  }

  awaitCrds() {
    return eventually('the CRDs', () => this.mustKubectl(['wait', '--for=condition=Established', 'crd', '--all']));
  }

  /** The API server loads a webhook configuration some time after storing it. Only the webhook refuses this name. */
  #awaitWebhooks() {
    const probe = { ...REDIS_CLUSTER, metadata: { namespace: NAMESPACE, name: 'a'.repeat(60) }, spec: {} };
    const isDenied = ({ message }) => message.includes('denied the request');
    return eventually('the webhooks', () => this.api.create(probe, '?dryRun=All').then(() => false, isDenied));
  }

  async #startKeelhook() {
    const args = [
      ...[...NODE_OPTIONS.split(' '), join(this.checkout, 'bundle/main.js'), 'serve', SELECTION, '--host=127.0.0.1'],
      ...Object.entries(PORTS).map(([name, port]) => `--${name}-port=${port}`),
      ...[`--cert-dir=${this.certs}`, `--token-file=${join(this.state, 'token')}`],
      ...[`--kubeconfig=${this.account.kubeconfig}`, '--drain-seconds=0'],
    ];
    const child = spawn(process.execPath, args, { stdio: ['ignore', 'ignore', 'pipe'], env: {} });
    let isListening = false;
    createInterface({ input: child.stderr }).on('line', (line) => {
      isListening ||= line.includes('"listening"');
      this.log.write(`${line}\n`);
      this.emit('log', line);
    });
    child.once('exit', (code) => {
      if (!child.killed) throw new Error(`Keelhook exited with ${code}; see ${this.log.path}`);
    });
    await eventually('Keelhook to listen', () => isListening);
    this.#keelhook = child;
    this.emit('note', 'Keelhook has started');
  }

  /** Starts whichever is stopped. */
  async start() {
    if (this.#keelhook === undefined) await this.#startKeelhook();
    if (this.#driver !== undefined) return;
    this.#driver = await startDriver(this, this.controllers);
    this.emit('note', 'the driver has started');
  }

  /** `parts` are `keelhook`, `driver` or both. */
  async stop(parts) {
    const [keelhook, driver] = [this.#keelhook, this.#driver];
    if (parts.includes('keelhook') && keelhook) {
      this.#keelhook = undefined;
      keelhook.kill('SIGKILL');
      await once(keelhook, 'exit');
      this.emit('note', 'Keelhook has stopped');
    }
    if (parts.includes('driver') && driver) {
      this.#driver = undefined;
      await driver.stop();
      appendFileSync(join(this.logs, 'driver.log'), driver.log());
      this.emit('note', 'the driver has stopped');
    }
  }

  /** Replaces the CRDs, the RBAC, the webhooks, the controller and the service with those of another build. */
  async upgrade(checkout) {
    this.checkout = checkout;
    await this.#applyDefinitions();
    await this.stop(['keelhook', 'driver']);
    await this.start();
  }
}
