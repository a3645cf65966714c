import { createHash } from 'node:crypto';
import {
  connect,
  KeelhookError,
  type LiveAccess,
  livePodCheck,
  podTarget,
  statefulSets,
  type SyncInput,
} from '../../../kit/index.ts';
import { type InternalPasswords, internalPasswordsOf } from '../children/internal-passwords.ts';
import { USERS } from '../config/users.ts';
import type { Spec } from '../defaults.ts';
import { isLegacy } from '../legacy.ts';
import type { Member } from '../members.ts';
import { type Component, PORTS, TLS_PORTS, tlsSecretName } from '../names.ts';
import { passwordOf } from '../password.ts';
import type { Status } from '../schema.ts';
import type { Credentials } from '../shared/certificates.ts';
import { mounts } from '../shared/fleet.ts';
import { credentialsOf } from '../shared/tls.ts';
import { REDIS_PROTOCOL, type Send } from './connection.ts';
import { fieldsOf } from './replies.ts';

export interface Access {
  readonly input: SyncInput<Spec, Status>;
  readonly live: LiveAccess;
}

/** Talks to a member, once it is certain that the process at its IP is that member: IPs pass from pod to pod. */
export async function withMember<T>(
  access: Access,
  component: Component,
  member: Member,
  use: (send: Send) => Promise<T>,
): Promise<T> {
  const { input, live } = access;
  const target = member.pod && podTarget(member.pod);
  if (target === undefined) throw refusal('not running');
  const login = loginFor(member, input);
  const refusedBecause = await livePodCheck(input, live, {
    through: [statefulSets],
    ownerUid: input.parent.metadata.uid,
  })(target);
  if (refusedBecause !== undefined) throw refusal(refusedBecause);
  return connect(live, REDIS_PROTOCOL, { host: target.ip, ...portOf(member, component, input) }, async (send) => {
    if (login !== undefined) await send('AUTH', ...login);
    if (!(await isItself(send, component, member, input.parent.metadata.namespace)))
      throw refusal('another server has its IP');
    return use(send);
  });
}

/** A pod that has TLS is never spoken to without it. */
function portOf({ pod }: Member, component: Component, input: SyncInput<Spec>): { port: number; tls?: Credentials } {
  if (!mounts(pod, tlsSecretName(input.parent.metadata.name))) return { port: PORTS[component] };
  const tls = credentialsOf(input);
  if (tls === undefined) throw refusal('there is no certificate to check it by');
  return { port: TLS_PORTS[component], tls };
}

function loginFor(member: Member, input: SyncInput<Spec, Status>): [string, string | Buffer] | undefined {
  if (!isLegacy(member)) return [USERS.admin, requirePasswords(input).admin];
  const password = passwordOf(input)?.value;
  return password !== undefined && password.length > 0 ? ['default', password] : undefined;
}

export function requirePasswords(input: SyncInput): InternalPasswords {
  const passwords = internalPasswordsOf(input);
  if (passwords === undefined) throw refusal('the internal users have no passwords yet');
  return passwords;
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
