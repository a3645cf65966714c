// What the named histories of sharded clusters share.
import { judged } from '../recovery.js';

export const PAIRS = { shards: 3, factor: 1 };
export const SINGLES = { shards: 3, factor: 0 };
export const SHORT_TIMEOUT = { 'cluster-node-timeout': 4000 };
const SERVERS = ['7.0', '8.8', 'valkey'];

/** Once on each kind of server: one that needs a Job, and the two that move slots by themselves. */
export const onEach = (name, setup, play, more) =>
  SERVERS.map((server) => judged(`${name}-${server}`, { ...setup, server }, play, more));

export async function reshape(cluster, shards, factor) {
  await cluster.reshape(shards, factor);
  if (shards > 0) await cluster.expect('the cluster settles', () => cluster.isSettled, 400);
  else await cluster.expect('the pods stop', () => cluster.tenant.pods.length === 0, 120);
}

export const all = (members, fault) => Promise.all(members.map(fault));
export const hasEvent = (cluster, reason) => cluster.events.some((event) => event.reason === reason);

/** Redis then bans the nodes that are gone for a minute. */
export async function shrinkUntilForgotten(cluster, shards, factor) {
  await reshape(cluster, shards, factor);
  const sizes = () =>
    all(cluster.servers, async (server) => (await server.call('CLUSTER', 'NODES')).trim().split('\n').length);
  await cluster.expect('they are forgotten', async () =>
    (await sizes()).every((size) => size === shards * (factor + 1)),
  );
}
