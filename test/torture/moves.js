// What named histories and measurements do beyond the faults of random ones.
import { chownSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, start } from '../support/processes.js';
import { SERVER_BINARY } from '../support/redis/server.js';
import { Connection } from './connection.js';
import { killForGood, loadSlowly } from './faults.js';
import { ADDRESSES } from './node/network.js';
import { STATE } from './sandbox.js';

export const FOREIGN_KEYS = Array.from({ length: 50 }, (_item, index) => `restored:${index}`);

export const wait = (seconds) => sleep(seconds * 1000);

export const serverNamed = (cluster, name) => cluster.servers.find((server) => server.name === name);

export async function scaleTo(cluster, replicas) {
  await cluster.edit({ redis: { replicas } });
  if (replicas > 0) return cluster.settled();
  return cluster.expect('every pod ends', () => cluster.tenant.pods.length === 0, 180);
}

/** Deletes masters until the server with the highest ordinal is the master, so that scaling in must hand over. */
export async function moveMasterUp(cluster) {
  const last = `db-redis-${cluster.live.spec.redis.replicas - 1}`;
  for (let tries = 0; cluster.master.name !== last; tries++) {
    cluster.history.assert(tries < 4, `${last} never became the master`);
    // The other replicas go first and stay away, or one of them might always be preferred.
    const leaving = [...cluster.replicas.filter(({ name }) => name !== last), cluster.master];
    for (const { name, pod, container } of leaving) {
      cluster.tenant.unschedulable.add(name);
      await cluster.delete(pod);
      await cluster.expect(`${name} ends`, () => !container.isRunning);
    }
    cluster.tenant.unschedulable.clear();
    await cluster.settled();
  }
}

/** Writes a snapshot of `FOREIGN_KEYS` from an unrelated server to the volume of a pod that does not run. */
export async function putForeignDump(cluster, podName) {
  const directory = mkdtempSync(join(STATE, 'dump-'));
  const [program, path] = [join(directory, 'redis-server'), join(directory, 'socket')];
  symlinkSync(SERVER_BINARY, program);
  const server = start(program, ['--port', '0', '--unixsocket', path, '--dir', directory]);
  await eventually('a snapshot', async () => {
    const connection = new Connection({ path });
    await connection.call('MSET', ...FOREIGN_KEYS.flatMap((key) => [key, key]));
    return connection.call('SAVE');
  });
  await server.stop();
  const dump = join(cluster.tenant.claims.get(`redis-${podName}`).path, 'dump.rdb');
  writeFileSync(dump, readFileSync(join(directory, 'dump.rdb')));
  chownSync(dump, 999, 999);
  cluster.hasAlteredVolumes = true;
  cluster.note('fault', `a foreign snapshot is put on the volume of ${podName}`);
}

export async function hasForeignKeys(server) {
  return (await server?.call('EXISTS', ...FOREIGN_KEYS).catch(() => 0)) === FOREIGN_KEYS.length;
}

/** Makes a replica load the master's data slowly. Returns it, and the function that lets it finish. */
export async function startSlowSync(cluster, seconds) {
  await cluster.write(100);
  const replica = cluster.replicas.at(-1);
  const heal = await loadSlowly(cluster, replica, { seconds, isEmpty: true });
  const loader = serverNamed(cluster, replica.name);
  cluster.history.assert(loader?.isLoading, `${replica.name} did not start to load`);
  return { loader, heal };
}

/** Asks a sentinel as its peers do, who may have a user of their own in one of the cluster's Secrets. */
async function askAsPeer({ lab, namespace }, sentinel, ...command) {
  const secret = lab.node.store.list('Secret', namespace).find(({ data }) => data.sentinel);
  if (secret === undefined) return sentinel.call(...command);
  const connection = new Connection({ host: sentinel.ip, port: 26379, localAddress: ADDRESSES.checker });
  await connection.call('AUTH', 'keelhook-sentinel', Buffer.from(secret.data.sentinel, 'base64').toString().trim());
  return connection.call(...command).finally(() => connection.close());
}

/**
 * Kills the master for good. Just before the sentinels would elect a leader, each is asked for its vote in the name of
 * another, as happens by chance when they all stand at once. Returns the function that lets the master restart.
 */
export async function splitVote(cluster) {
  const { sentinels, name, master, history } = cluster;
  const knowsAll = async (sentinel) =>
    (await sentinel.call('SENTINEL', 'SENTINELS', name)).length === sentinels.length - 1;
  await cluster.expect('the sentinels know each other', async () =>
    (await Promise.all(sentinels.map(knowsAll))).every(Boolean),
  );
  const fields = await sentinels[0].call('SENTINEL', 'MASTER', name);
  const field = (key) => fields[fields.indexOf(key) + 1];
  const ids = await Promise.all(sentinels.map((sentinel) => sentinel.call('SENTINEL', 'MYID')));
  const heal = await killForGood(cluster, master);
  await sleep(Number(field('down-after-milliseconds')) - 1500);
  const epoch = Number(field('config-epoch')) + 1;
  for (const [index, sentinel] of sentinels.entries()) {
    const candidate = ids[(index + 1) % ids.length];
    const request = ['SENTINEL', 'IS-MASTER-DOWN-BY-ADDR', field('ip'), 6379, epoch, candidate];
    const [, leader] = await askAsPeer(cluster, sentinel, ...request);
    cluster.note('fault', `${sentinel.name} has voted for ${leader}`);
    history.assert(leader === candidate, `${sentinel.name} had voted already`);
  }
  return heal;
}

/** Waits for a write of `client` that another run of a server than `former` takes. */
export function expectWritesElsewhere(cluster, client, former, seconds) {
  const since = cluster.ledger.writes.length;
  const isElsewhere = (write) => write.client === client.name && write.server !== former;
  return cluster.expect(
    `the ${client.name} client writes again`,
    () => cluster.ledger.writes.slice(since).some(isElsewhere),
    seconds,
  );
}
