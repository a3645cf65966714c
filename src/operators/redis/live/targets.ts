// Connections for effects. Each is opened only to a member that is still as it was observed.
import type { SentinelRef, ServerRef } from '../effects.ts';
import { groupOf, type Member } from '../members.ts';
import type { Component } from '../names.ts';
import type { ServerInfo } from '../observations.ts';
import { placeIn, shardName } from '../sharding/names.ts';
import type { Send } from './connection.ts';
import { readSentinel } from './sentinel-replies.ts';
import { readServer } from './server-replies.ts';
import { type Access, refusal, withMember } from './session.ts';

export function memberNamed({ input }: Access, component: Component, name: string): Member {
  const { metadata, spec } = input.parent;
  const set = spec.mode === 'cluster' ? shardName(metadata.name, placeIn(name, metadata.name)?.shard ?? 0) : undefined;
  const member = groupOf(input, component, undefined, set).members.find((candidate) => candidate.name === name);
  if (member === undefined) throw refusal(`${name} is not a pod of this cluster`);
  return member;
}

/** A server that has restarted since it was observed may be empty, and one with a new role is no longer ours to move. */
export function withServer<T>(
  access: Access,
  ref: ServerRef,
  use: (send: Send, info: ServerInfo) => Promise<T>,
): Promise<T> {
  return withMember(access, 'redis', memberNamed(access, 'redis', ref.pod), async (send) => {
    const info = await readServer(send);
    const hasSameRole = info.role === ref.role && info.follows === ref.follows;
    if (info.runId !== ref.runId || !hasSameRole || (ref.id ?? info.history.id) !== info.history.id)
      throw changed(ref.pod);
    return use(send, info);
  });
}

export function withSentinel<T>(access: Access, ref: SentinelRef, use: (send: Send) => Promise<T>): Promise<T> {
  return withMember(access, 'sentinel', memberNamed(access, 'sentinel', ref.pod), async (send) => {
    const { monitoring } = await readSentinel(send, access.input.parent.metadata.name);
    if (monitoring?.master !== ref.master || monitoring?.isFailingOver === true) throw changed(ref.pod);
    return use(send);
  });
}

function changed(pod: string): Error {
  return refusal(`${pod} has changed since it was observed`);
}

export function dropClients(send: Send): Promise<unknown> {
  return send('CLIENT', 'KILL', 'TYPE', 'normal');
}
