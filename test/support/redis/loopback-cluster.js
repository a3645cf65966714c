// A server and a sentinel on loopback, with the syncs that keep their TLS, users and directives. They are not linked.
import { setDirectives, readAcl, setUsers } from '#dist/operators/redis/shared/access-commands.js';
import { credentialsOf } from '#dist/operators/redis/shared/tls.js';
import { eventually } from '../processes.js';
import { INTERNAL_PASSWORDS, inputOf, master, redis, unregistered } from './index.js';
import { LoopbackPod } from './pod.js';

const objectOf = (kind, name, data) => ({ apiVersion: 'v1', kind, metadata: { name, namespace: 'default' }, data });

export const secretOf = (name, data) =>
  objectOf(
    'Secret',
    name,
    Object.fromEntries(Object.entries(data).map(([key, text]) => [key, Buffer.from(text).toString('base64')])),
  );

export const userConfigOf = (lines) => objectOf('ConfigMap', 'demo-redis', { 'config-file': lines });

export class LoopbackCluster {
  children = [];
  status = {};
  /** It stands still, late enough for the certificates that a test makes. */
  now = new Date(Math.ceil(Date.now() / 1000 + 600) * 1000);
  events = [];
  #related = new Map();

  /** `build` is the directory of another server's programs than Debian's. */
  static async create(t, { spec = {}, secrets = {}, directives = '', build } = {}) {
    const cluster = new LoopbackCluster();
    cluster.spec = spec;
    for (const [name, data] of Object.entries(secrets)) cluster.setSecret(name, data);
    cluster.setDirectives(directives);
    cluster.server = await LoopbackPod.create(t, { build });
    cluster.sentinel = await LoopbackPod.create(t, { build, component: 'sentinel' });
    cluster.pods = [cluster.server, cluster.sentinel];
    await cluster.sync();
    await cluster.replacePods();
    await cluster.settle();
    return cluster;
  }

  setSecret(name, data) {
    this.#related.set(name, secretOf(name, data));
  }

  setDirectives(lines) {
    this.#related.set('', userConfigOf(`bind 127.0.0.1\n${lines}`));
  }

  child = (kind, name) => this.children.find((found) => found.kind === kind && found.metadata.name === name);

  templateOf({ component }) {
    return this.child('StatefulSet', `demo-${component}`)?.spec.template;
  }

  condition(type) {
    return this.status.conditions.find((condition) => condition.type === type);
  }

  /** With no sync meanwhile, so they have only what they start with. */
  replacePods() {
    const replace = async (pod) => {
      await pod.kill();
      await pod.start({ child: this.child, alone: 'any' });
    };
    return Promise.all(this.pods.map(replace));
  }

  async #input() {
    const isStarted = this.server.template !== undefined;
    const input = inputOf({
      spec: {
        ...this.spec,
        redis: { ...this.spec.redis, replicas: 2 },
        sentinel: { ...this.spec.sentinel, replicas: 1 },
      },
      ...(isStarted && { servers: [master()], sentinels: [unregistered()] }),
      status: this.status,
      related: [...this.#related.values()],
      children: [INTERNAL_PASSWORDS, ...this.children.filter(({ kind }) => kind === 'Secret' || kind === 'ConfigMap')],
    });
    for (const pod of isStarted ? this.pods : []) {
      const name = `demo-${pod.component}`;
      input.related.get({ apiVersion: 'v1', kind: 'Pod' }, `${name}-0`).spec = pod.template.spec;
      input.children.get({ apiVersion: 'apps/v1', kind: 'StatefulSet' }, name).spec.template = this.templateOf(pod);
      pod.tls = credentialsOf(input);
      const answers = input.observed[pod === this.server ? 'servers' : 'sentinels'];
      const { info } = answers.get(`${name}-0`);
      const read = async (send) => ({ info: { ...info, runId: await runIdOf(send), acl: await readAcl(send) } });
      answers.set(`${name}-0`, await pod.asKeelhook(read).catch(({ message }) => ({ failure: message })));
    }
    return { ...input, now: this.now };
  }

  /** Returns whether it found nothing to do. */
  async sync() {
    const input = await this.#input();
    const plan = redis.definition.plan(input);
    const results = [];
    for (const effect of plan.effects) {
      const perform = { setUsers, setDirectives }[effect.type];
      const pod = effect.component === 'sentinel' ? this.sentinel : this.server;
      if (perform)
        results.push({ effect, outcome: 'done', value: await pod.asKeelhook((send) => perform(send, effect)) });
      if (effect.type === 'event') this.events.push(`${effect.reason}: ${effect.message}`);
    }
    const { status, children } = redis.definition.settle(plan, results, input);
    const data = (objects) => JSON.stringify(objects.map((object) => object.data));
    const isSame =
      data(children) === data(this.children) && JSON.stringify(status.tls) === JSON.stringify(this.status.tls);
    Object.assign(this, { status, children });
    for (const pod of this.pods.filter(({ template }) => template)) pod.refresh(this.child);
    const answers = [...input.observed.servers.values(), ...input.observed.sentinels.values()];
    const isLoaded = !plan.effects.some(
      ({ change }) => change?.merge.metadata.annotations?.['anywhy.github.io/refresh-tls'],
    );
    return isSame && results.length === 0 && isLoaded && answers.every(({ info }) => info);
  }

  /** Syncs until two in a row find nothing to do, and calls `onSync` after each. */
  async settle(onSync) {
    let quiet = 0;
    await eventually('the syncs to settle', async () => {
      quiet = (await this.sync()) ? quiet + 1 : 0;
      await onSync?.();
      return quiet === 2;
    });
  }

  edit(spec) {
    this.spec = { ...this.spec, ...spec };
    return this.settle();
  }
}

async function runIdOf(send) {
  return /run_id:(\w+)/.exec(await send('INFO', 'server'))[1];
}
