// The cluster bus's UPDATE message, which tells a node who owns some slots. A node with an old table sends wrong ones.
import { once } from 'node:events';
import { connect } from 'node:net';

const UPDATE = 7;
const AT = { length: 4, version: 8, type: 12, sender: 40, epoch: 2256, owner: 2264, slots: 2304, end: 4352 };

async function ownLineOf(server) {
  const line = /^.* myself,.*$/m.exec(await server.call('CLUSTER', 'NODES'))[0];
  const [id, address, , , , , , , ...ranges] = line.trim().split(' ');
  const [, host, port] = /^(.*):\d+@(\d+)/.exec(address);
  return { id, host, port: Number(port), ranges: ranges.map((range) => range.split('-').map(Number)) };
}

/** In the name of `sender`, tells each of `receivers` that `replica` has taken over from `master`. It has not. */
export async function announceFailover({ sender, master, replica }, receivers) {
  const [from, old, owner] = await Promise.all([sender, master, replica].map(ownLineOf));
  const epoch = Number(/cluster_current_epoch:(\d+)/.exec(await sender.call('CLUSTER', 'INFO'))[1]) + 1;
  const message = Buffer.alloc(AT.end);
  message.write('RCmb');
  message.writeUInt32BE(AT.end, AT.length);
  message.writeUInt16BE(1, AT.version);
  message.writeUInt16BE(UPDATE, AT.type);
  message.write(from.id, AT.sender);
  message.writeBigUInt64BE(BigInt(epoch), AT.epoch);
  message.write(owner.id, AT.owner);
  for (const [first, last = first] of old.ranges)
    for (let slot = first; slot <= last; slot++) message[AT.slots + (slot >> 3)] |= 1 << (slot & 7);
  for (const { host, port } of await Promise.all(receivers.map(ownLineOf)))
    await once(connect({ host, port }).resume().end(message), 'close');
}
