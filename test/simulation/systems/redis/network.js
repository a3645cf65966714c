// Who can reach whom. A party is a pod's name, Keelhook, or the clients.
export const KEELHOOK = 'Keelhook';
export const CLIENTS = 'the clients';
export const SERVERS = 'demo-redis';
export const SENTINELS = 'demo-sentinel';

export const addressOf = (name) => `${name}.${SERVERS}-peer.default.svc`;
export const nameAt = (address) => address.slice(0, address.indexOf('.'));
export const secondsSince = ({ now }, time) => Math.floor((now - time) / 1000);

export function cut(world, one, others) {
  const { cuts } = world.state;
  for (const other of others) {
    cuts.set(one, (cuts.get(one) ?? new Set()).add(other));
    cuts.set(other, (cuts.get(other) ?? new Set()).add(one));
  }
  world.log(`${one} is cut from ${others.join(', ')}`);
}

export const isCut = ({ state }, one, other) => state.cuts.get(one)?.has(other) === true;

/** The process, if it would answer that party. */
export function reach(world, from, process) {
  return process === undefined || process.isFrozen || isCut(world, from, process.name) ? undefined : process;
}

/** Whatever answers at a server's DNS name, which can be stale. */
export function dial(world, from, name) {
  const { servers, neighbour } = world.state;
  if (neighbour?.hasIpOf === name && world.now < neighbour.staleUntil) return neighbour;
  return reach(world, from, servers.get(name));
}

/** Each cluster has passwords of its own, and a Secret that is made again has new ones. */
export const accepts = (process, login) => process.logins.includes(login);
