import { createHash } from 'node:crypto';
import {
  KeelhookError,
  type LiveAccess,
  livePodCheck,
  podTarget,
  statefulSets,
  type SyncInput,
} from '../../../kit/index.ts';
import type { Spec } from '../defaults.ts';
import type { Member } from '../members.ts';
import { type Component, PORTS } from '../names.ts';
import { passwordOf } from '../password.ts';
import { type Send, withConnection } from './connection.ts';
import { fieldsOf } from './replies.ts';

export interface Access {
  readonly input: SyncInput<Spec>;
  readonly live: LiveAccess;
  /** Reading sends nothing worth stealing, unless there is a password. */
  readonly purpose: 'read' | 'write';
}

/** Talks to a member, once it is certain that the process at its IP is that member: IPs pass from pod to pod. */
export async function withMember<T>(
  access: Access,
  component: Component,
  member: Member,
  use: (send: Send) => Promise<T>,
): Promise<T> {
  const { input, live, purpose } = access;
  const password = passwordOf(input)?.value;
  const hasPassword = password !== undefined && password.length > 0;
  const target = member.pod && podTarget(member.pod);
  if (target === undefined) throw refusal('not running');
  const check = livePodCheck(live, { through: [statefulSets], ownerUid: input.parent.metadata.uid });
  const objection = hasPassword || purpose === 'write' ? await check(target) : undefined;
  if (objection !== undefined) throw refusal(objection);
  return withConnection(target.ip, PORTS[component], live.signal, async (send) => {
    if (hasPassword) await send('AUTH', 'default', password);
    if (!(await isItself(send, component, member, input.parent.metadata.namespace)))
      throw refusal('another server has its IP');
    return use(send);
  });
}

async function isItself(
  send: Send,
  component: Component,
  { name, address }: Member,
  namespace: string,
): Promise<boolean> {
  if (component === 'redis')
    return fieldsOf(await send('CONFIG', 'GET', 'replica-announce-ip')).get('replica-announce-ip') === address;
  return (await send('SENTINEL', 'MYID')) === createHash('sha1').update(`${namespace}/${name}`).digest('hex');
}

export function refusal(message: string): KeelhookError {
  return new KeelhookError('ClusterUnavailable', message);
}
