// What each step of a random history does. A step names its target by role, since no one knows who will be the master.
import { setTimeout as sleep } from 'node:timers/promises';
import * as faults from './faults.js';
import { imageOf } from './node/images.js';

function membersOf(whole, { target, pick = 0, shard }) {
  const cluster = shard === undefined ? whole : whole.shard(shard);
  const one = (members) => (members.length > 0 ? [members[pick % members.length]] : undefined);
  if (target === 'servers') return cluster.servers;
  const preferred = {
    master: cluster.master && [cluster.master],
    replica: one(cluster.replicas),
    sentinel: one(cluster.sentinels),
  };
  return preferred[target] ?? one(cluster.servers) ?? [];
}

const onEach = (fault) => (cluster, step) =>
  Promise.all(membersOf(cluster, step).map((member) => fault(cluster, member, step)));

function endsOf(cluster, ends, { pick, shard }) {
  const isRole = (end) => ['master', 'replica', 'sentinel'].includes(end);
  return ends.flatMap((end) =>
    isRole(end) ? membersOf(cluster, { target: end, pick, shard }).map(({ name }) => name) : [end],
  );
}

async function edit(cluster, fault, spec) {
  const { generation } = cluster.live.metadata;
  await cluster.edit(spec);
  if (cluster.live.metadata.generation > generation) cluster.history.count('faults', fault);
}

async function counted({ history }, fault, done) {
  await done;
  history.count('faults', fault);
}

export const TLS_MODES = { off: null, both: { allowPlaintext: true }, only: { allowPlaintext: false } };

const ACTIONS = {
  replicas: (cluster, { count }) =>
    edit(cluster, count === 0 ? 'edit replicas to 0' : 'edit replicas', { redis: { replicas: count } }),
  reshape(cluster, { shards, factor }) {
    const what = shards === 0 ? 'replicas to 0' : factor === cluster.factor ? 'shards' : 'replicationFactor';
    return edit(cluster, `edit ${what}`, { redis: { replicas: shards * (factor + 1), replicationFactor: factor } });
  },
  'lose-data': onEach(faults.loseData),
  'swap-ips': onEach(faults.swapIps),
  'kill-job': faults.killJob,
  sentinels: (cluster, { count }) => edit(cluster, 'edit sentinels', { sentinel: { replicas: count } }),
  image: (cluster, { server, busyBox }) => edit(cluster, 'edit image', { redis: { image: imageOf(server, busyBox) } }),
  async directive(cluster, { name, value }) {
    if (cluster.directives[name] !== value) cluster.history.count('faults', 'edit directives');
    await cluster.setDirective(name, value);
  },
  config: (cluster, { value }) =>
    edit(cluster, 'edit redis.config', { redis: { config: { 'maxmemory-policy': value } } }),
  password: (cluster, { user }) => counted(cluster, 'edit a password', cluster.access.changePassword(user)),
  'no-password': (cluster) => counted(cluster, 'edit the password away', cluster.access.removePassword()),
  tls: (cluster, { mode }) => counted(cluster, `edit tls to ${mode}`, cluster.access.setTls(TLS_MODES[mode])),
  renew: (cluster, { isNewAuthority }) =>
    counted(cluster, 'edit the certificate', cluster.access.renew(isNewAuthority)),
  switchover: onEach((cluster, { name }) => counted(cluster, 'ask for a switchover', cluster.switchOverTo(name))),
  delete: onEach(faults.deletePod),
  'force-delete': onEach(faults.forceDelete),
  kill: onEach(faults.kill),
  freeze: onEach(faults.freeze),
  'lose-node': onEach(faults.loseNode),
  'lose-volume': onEach(faults.loseVolume),
  'stale-volume': onEach(faults.staleVolume),
  'fill-volume': onEach(faults.fillVolume),
  'load-slowly': onEach(faults.loadSlowly),
  'reuse-ip': onEach(faults.reuseIp),
  'stale-dns': faults.staleDns,
  cut: (cluster, step) => faults.cut(cluster, endsOf(cluster, step.these, step), endsOf(cluster, step.those, step)),
  async stop({ history }, { parts }) {
    await history.stopControlPlane(parts);
    return () => history.startControlPlane();
  },
};

/** A long run fails unless each of these took effect. */
export const FAULTS = [
  ...['replicas', 'replicas to 0', 'sentinels', 'image', 'directives'].map((field) => `edit ${field}`),
  ...['redis.config', 'a password', 'the password away', 'the certificate'].map((what) => `edit ${what}`),
  ...Object.keys(TLS_MODES).map((mode) => `edit tls to ${mode}`),
  ...['delete', 'force-delete', 'kill', 'freeze', 'lose-node', 'lose-volume', 'stale-volume', 'fill-volume'],
  ...['load-slowly', 'reuse-ip', 'stale-dns', 'stop keelhook', 'stop driver'],
  ...['clients', 'dns', 'keelhook', 'sentinels'].flatMap((end) => [
    `cut ${end} and servers`,
    `cut ${end} and sentinels`,
  ]),
  'cut servers and servers',
  'ask for a switchover',
];

export const SHARDED_FAULTS = [
  ...FAULTS.filter((fault) => !/sentinels|^edit replicas$|load-slowly/.test(fault)),
  ...['edit shards', 'edit replicationFactor', 'lose-data', 'swap-ips', 'kill-job', 'a step during a move'],
];

export function describeStep({ at, action, ...details }) {
  const words = Object.entries(details).map(([name, value]) => `${name}=${value}`);
  return `at ${at} s: ${action} ${words.join(' ')}`;
}

/** Resolves once the step has been taken and has healed. */
export async function takeStep(cluster, step) {
  await sleep(step.at * 1000);
  if (step.inMove && (await cluster.until(() => cluster.isMoving, 40)))
    cluster.history.count('faults', 'a step during a move');
  cluster.note('step', describeStep(step));
  const heals = [await ACTIONS[step.action](cluster, step)].flat().filter((heal) => typeof heal === 'function');
  if (heals.length === 0) return;
  await sleep(step.seconds * 1000);
  cluster.note('step', `healing the step ${describeStep(step)}`);
  await Promise.all(heals.map((heal) => heal()));
}
