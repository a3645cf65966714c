// library.sh: what the agent and the preStop hook can ask of other pods.
import { accepts, dial, reach, secondsSince, SENTINELS } from './network.js';

export function lookAt(world, server, name) {
  const peer = dial(world, server.name, name);
  return peer !== undefined && accepts(peer, server.login) ? peer : undefined;
}

const SENTINEL_NAMES = Array.from({ length: 10 }, (_, ordinal) => `${SENTINELS}-${ordinal}`);

/** The sentinel, if it answers and names a master. */
export function askSentinel(world, server, ordinal) {
  const sentinel = reach(world, server.name, world.state.sentinels.get(SENTINEL_NAMES[ordinal]));
  return sentinel?.watch !== undefined && accepts(sentinel, server.login) ? sentinel : undefined;
}

/** The sentinel whose vote completes `needed`, which is a majority by default. Sets the server's `hasRival`. */
export function vouchedBy(world, server, needed) {
  server.hasRival = false;
  for (let voter = 0, votes = 0, quorum = 2; voter < 2 * quorum; voter++) {
    const sentinel = askSentinel(world, server, voter);
    if (sentinel === undefined) continue;
    const { master, options } = sentinel.watch;
    ({ quorum } = options);
    if (master.name === server.name && secondsSince(world, master.okAt) < 2) votes++;
    if (master.name !== server.name && !server.replicas.has(master.name)) server.hasRival = true;
    if (votes >= (needed ?? quorum)) return sentinel;
  }
  return undefined;
}

export function ackingReplicas(world, { replicas }) {
  const names = [];
  for (const [name, { acked, ackedAt }] of replicas)
    if (acked > 0 && secondsSince(world, ackedAt) <= 1) names.push(name);
  return names;
}
