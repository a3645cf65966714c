import { createHash } from 'node:crypto';
import {
  connect,
  hashOf,
  KeelhookError,
  type LiveAccess,
  livePodCheck,
  type PodTarget,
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
import { connectionTo, type Endpoint, REDIS_PROTOCOL, type Send } from './connection.ts';
import { keep, overKept } from './kept-connections.ts';
import { fieldsOf } from './replies.ts';
import { isAtRest } from './rest.ts';

export interface Access {
  readonly input: SyncInput<Spec, Status>;
  readonly live: LiveAccess;
}

interface Route {
  readonly target: PodTarget;
  readonly endpoint: Endpoint;
  readonly login: [string, string | Buffer] | undefined;
}

/** Talks to a member, once it is certain that the process at its IP is that member: IPs pass from pod to pod. */
export async function withMember<T>(
  access: Access,
  component: Component,
  member: Member,
  use: (send: Send) => Promise<T>,
): Promise<T> {
  const route = routeTo(member, component, access.input);
  await checkPod(access, route.target);
  return connect(access.live, REDIS_PROTOCOL, route.endpoint, async (send) => {
    await signIn(send, route, component, member, access.input);
    return use(send);
  });
}

/** As `withMember`, for reading only. While the cluster is at rest, the connection is kept for the next sync. */
export async function askMember<T>(
  access: Access,
  component: Component,
  member: Member,
  read: (send: Send) => Promise<T>,
): Promise<T> {
  const { input, live } = access;
  if (live.keepsConnections !== true || !isAtRest(input.parent)) return withMember(access, component, member, read);
  const route = routeTo(member, component, input);
  const key = hashOf(JSON.stringify([input.parent.metadata.uid, member.address, route]));
  const answer = await overKept(key, input.now, live.signal, read);
  if (answer !== undefined) return answer.result;
  await checkPod(access, route.target);
  const connection = await connectionTo(route.endpoint);
  const result = await connection.use(live.signal, async (send) => {
    await signIn(send, route, component, member, input);
    return read(send);
  });
  keep(key, connection, input.now);
  return result;
}

function routeTo(member: Member, component: Component, input: SyncInput<Spec, Status>): Route {
  const target = member.pod && podTarget(member.pod);
  if (target === undefined) throw refusal('not running');
  const login = loginFor(member, input);
  return { target, login, endpoint: { host: target.ip, ...portOf(member, component, input) } };
}

async function checkPod({ input, live }: Access, target: PodTarget): Promise<void> {
  const ownership = { through: [statefulSets], ownerUid: input.parent.metadata.uid };
  const refusedBecause = await livePodCheck(input, live, ownership)(target);
  if (refusedBecause !== undefined) throw refusal(refusedBecause);
}

async function signIn(
  send: Send,
  { login }: Route,
  component: Component,
  member: Member,
  { parent }: SyncInput,
): Promise<void> {
  if (login !== undefined) await send('AUTH', ...login);
  if (!(await isItself(send, component, member, parent.metadata.namespace))) throw refusal('another server has its IP');
}

/** One object for all of a call's connections, so that they share a TLS context. */
const credentialsByCall = new WeakMap<SyncInput, Credentials>();

/** A pod that has TLS is never spoken to without it. */
function portOf({ pod }: Member, component: Component, input: SyncInput<Spec>): { port: number; tls?: Credentials } {
  if (!mounts(pod, tlsSecretName(input.parent.metadata.name))) return { port: PORTS[component] };
  const tls = credentialsByCall.get(input) ?? credentialsOf(input);
  if (tls === undefined) throw refusal('there is no certificate to check it by');
  credentialsByCall.set(input, tls);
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
