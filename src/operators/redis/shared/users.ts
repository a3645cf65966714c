// The user `default` and those of the spec. An ACL is not replicated, so each process is told, and starts from a Secret
// that has the same users. That Secret gets rules only once the servers have taken them: a wrong one stops a start.
import { sameJson, type Secret, secrets, sortedEntries } from '../../../kit/index.ts';
import { internalPasswordsOf } from '../children/internal-passwords.ts';
import { directiveOf, type UserConfig, userNamedIn } from '../config/user-config.ts';
import { NO_SENTINEL_CHANNEL, NO_STEERING, NO_VOTING } from '../config/users.ts';
import { aclSecretName, type Component, labelsOf } from '../names.ts';
import type { Password } from '../password.ts';
import type { Status } from '../schema.ts';
import { DEFAULT_GRACE_SECONDS, type Refusal, type UserPasswords, type UserSpec } from './access-schema.ts';
import { type Acl, hashesIn, markOf, parseAcl, rulesIdIn } from './acl.ts';
import { valuesIn } from './directives.ts';
import {
  bytesIn,
  encoded,
  type Fleet,
  type FleetInput,
  idOf,
  isPreview,
  type Obstacle,
  type Reached,
  reached,
  refusalOf,
  runningIn,
} from './fleet.ts';
import { rotate } from './rotation.ts';

export const ACL_MOUNT = { name: 'acl', mountPath: '/etc/redis-acl', readOnly: true } as const;
const ACCEPTED_KEY = 'rules.json';

const DEFAULT_RULES: Readonly<Record<Component, string>> = {
  redis: `~* &* +@all ${NO_STEERING} ${NO_SENTINEL_CHANNEL}`,
  sentinel: `~* &* +@all ${NO_VOTING}`,
};
/** All that a Sentinel-aware client needs. */
const LOOKUP_RULES = [
  '&* +@connection -@admin +info +role +subscribe +psubscribe +unsubscribe +punsubscribe',
  ...['get-master-addr-by-name', 'master', 'masters', 'replicas', 'slaves', 'sentinels'].map(
    (name) => `+sentinel|${name}`,
  ),
].join(' ');

export interface UsersEffect {
  readonly type: 'setUsers';
  readonly optional: true;
  readonly component: Component;
  readonly pod: string;
  /** `words` follow `ACL SETUSER name`. `id` is that of the rules, if they are the user's own. */
  readonly set: readonly { readonly name: string; readonly words: readonly string[]; readonly id?: string }[];
  readonly remove: readonly string[];
}

export interface Users {
  /** Whether the pod template mounts the Secret. */
  readonly isWanted: boolean;
  /** Whether the Secret also has to remember a password that is being replaced. */
  readonly isRotating: boolean;
  readonly secret: Secret;
  readonly effects: readonly UsersEffect[];
  readonly refusals: readonly Refusal[];
  readonly obstacle: Obstacle | undefined;
  readonly status: Status['passwords'];
}

interface Account {
  readonly name: string;
  /** Hashes, or `nopass`. Empty for a user that is off. */
  readonly passwords: readonly string[];
  readonly rules: string;
}

export const rulesField = (user: string): string => `spec.users[${user}].rules`;

function wordsOf({ passwords, rules }: Account): string[] {
  return [passwords.length > 0 ? 'on' : 'off', ...passwords, markOf(idOf(rules)), ...(rules.match(/\S+/g) ?? [])];
}

const lineOf = (account: Account): string => ['user', account.name, ...wordsOf(account)].join(' ');

export function usersOf(input: FleetInput, fleet: Fleet, config: UserConfig, password: Password | undefined): Users {
  const { metadata, spec } = input.parent;
  const { users = [] } = spec;
  const stored = input.children.get(secrets, aclSecretName(metadata.name));
  const isDefaultOn = spec.defaultUser?.enabled !== false;
  const rotated = rotationsOf(input, fleet, stored, [
    ...(isDefaultOn && password ? [['default', password.value] as const] : []),
    ...users.map((user) => [user.name, passwordOf(user, input)] as const),
  ]);
  const accepted = acceptedRules(input, fleet, stored);
  const refusalFor = ({ name, rules }: UserSpec): Refusal | undefined =>
    refusalOf(rulesField(name), rules, input, fleet);
  const accounts = (rulesOf: (user: UserSpec) => string | undefined): Account[] =>
    users.flatMap((user) => {
      const [rules, passwords = []] = [rulesOf(user), rotated.get(user.name)?.hashes];
      return rules === undefined || passwords.length === 0 ? [] : [{ name: user.name, passwords, rules }];
    });
  const fallback = (component: Component): Account[] =>
    defaultAccount(component, isDefaultOn, password ? rotated.get('default')?.hashes : ['nopass']);
  const onSentinels = [
    ...fallback('sentinel'),
    ...accounts(({ name }) => (accepted.has(name) ? LOOKUP_RULES : undefined)),
  ];
  const onServers = accounts((user) => (refusalFor(user) ? accepted.get(user.name) : user.rules));
  const atStart = [
    ...(isDefaultOn && mayDefineDefault(config) ? [] : fallback('redis')),
    ...accounts(({ name }) => accepted.get(name)),
  ];
  const ownDefault = isDefaultOn && definesDefault(config) ? [] : fallback('redis');
  const named = new Set(users.map(({ name }) => name));
  const statuses = [...rotated].flatMap(([name, { status }]) => (status ? [[name, status] as const] : []));
  return {
    isWanted: users.length > 0 || !isDefaultOn || config.secretLines.length > 0,
    isRotating: statuses.some(([, { previous }]) => previous !== undefined),
    secret: aclSecret(metadata.name, config, { redis: atStart, sentinel: onSentinels }, accepted),
    effects: [
      ...reached(fleet.servers).flatMap((server) => changes('redis', server, [...ownDefault, ...onServers], named)),
      ...reached(fleet.sentinels).flatMap((sentinel) => changes('sentinel', sentinel, onSentinels, named)),
    ],
    refusals: users.flatMap((user) => refusalFor(user) ?? []),
    obstacle: missingSecret(input, password),
    status: statuses.length > 0 ? Object.fromEntries(statuses) : undefined,
  };
}

function passwordOf({ passwordSecret }: UserSpec, { related }: FleetInput): Buffer | undefined {
  return bytesIn(related.get(secrets, passwordSecret.name), passwordSecret.key);
}

function missingSecret(input: FleetInput, password: Password | undefined): Obstacle | undefined {
  const lacking = (input.parent.spec.users ?? []).find((user) => !passwordOf(user, input)?.length);
  // From the start, an empty one means no password. One that is emptied later does not open the cluster.
  const isEmptied = password?.value?.length === 0 && input.parent.status?.passwords?.default !== undefined;
  const ref =
    password !== undefined && (password.value === undefined || isEmptied) ? password.ref : lacking?.passwordSecret;
  return ref && { reason: 'SecretMissing', message: `Not found, or empty: key ${ref.key} of Secret ${ref.name}` };
}

/** None while its password is not known, which leaves it as it is. */
function defaultAccount(component: Component, isOn: boolean, passwords: readonly string[] = []): Account[] {
  if (!isOn) return [{ name: 'default', passwords: [], rules: '' }];
  return passwords.length > 0 ? [{ name: 'default', passwords, rules: DEFAULT_RULES[component] }] : [];
}

const definesDefault = ({ lines, secretLines }: UserConfig): boolean =>
  [...lines, ...secretLines].some((line) => userNamedIn(line) === 'default');
const mayDefineDefault = (config: UserConfig): boolean =>
  definesDefault(config) || config.lines.some((line) => directiveOf(line) === 'aclfile');

function rotationsOf(
  input: FleetInput,
  fleet: Fleet,
  stored: Secret | undefined,
  passwords: readonly (readonly [string, Buffer | undefined])[],
): Map<string, { hashes: string[]; status: UserPasswords | undefined }> {
  const { parent, now } = input;
  const idKey = internalPasswordsOf(input)?.admin;
  const running = runningIn(fleet);
  const linesIn = (key: Component): Acl => parseAcl(bytesIn(stored, key)?.toString().split('\n') ?? []);
  const acls = [linesIn('redis'), linesIn('sentinel'), ...reached(running).map(({ info }) => info.acl)];
  // The first record must list what the pods have, so it waits until one answers.
  const isBlind = idKey === undefined || (running.length > 0 && reached(running).length === 0);
  const graceSeconds = parent.spec.passwordGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
  const records = new Map(Object.entries(parent.status?.passwords ?? {}));
  return new Map(
    passwords.map(([name, value]) => {
      const record = records.get(name);
      const known = acls
        .filter((acl) => name !== 'default' || hasOurDefault(acl))
        .flatMap((acl) => hashesIn(acl.get(name)));
      const password = value?.length ? value : undefined;
      const next = rotate({
        password,
        stored: record,
        known: idKey ? known : [],
        idKey: idKey ?? '',
        graceSeconds,
        now,
      });
      return [name, idKey === undefined || (isBlind && record === undefined) ? { ...next, status: record } : next];
    }),
  );
}

/** By its rules, as run.sh marks none. One from the user's ConfigMap or ACL file is not ours to change. */
function hasOurDefault(acl: Acl): boolean {
  const words = acl.get('default') ?? [];
  const signs = ['&__sentinel__:hello?*', '-sentinel|is-master-down-by-addr'];
  return rulesIdIn(words) !== undefined || signs.some((sign) => words.includes(sign));
}

function acceptedRules(input: FleetInput, fleet: Fleet, stored: Secret | undefined): Map<string, string> {
  const before = valuesIn(bytesIn(stored, ACCEPTED_KEY)?.toString());
  const servers = reached(fleet.servers);
  const entries = (input.parent.spec.users ?? []).flatMap(({ name, rules }): [string, string][] => {
    const isTaken = servers.length > 0 && servers.every(({ info }) => rulesIdIn(info.acl.get(name)) === idOf(rules));
    const accepted = isTaken || isPreview(input, fleet) ? rules : before.get(name);
    return accepted === undefined ? [] : [[name, accepted]];
  });
  return new Map(entries);
}

function aclSecret(
  cluster: string,
  { secretLines }: UserConfig,
  accounts: Readonly<Record<Component, readonly Account[]>>,
  accepted: ReadonlyMap<string, string>,
): Secret {
  const own = secretLines.filter((line) => !accounts.redis.some(({ name }) => name === userNamedIn(line)));
  const text = (lines: readonly string[]): string => lines.map((line) => `${line}\n`).join('');
  const files = {
    redis: text([...own, ...accounts.redis.map(lineOf)]),
    [ACCEPTED_KEY]: JSON.stringify(Object.fromEntries(sortedEntries(Object.fromEntries(accepted)))),
    sentinel: text(accounts.sentinel.map(lineOf)),
  };
  const metadata = { name: aclSecretName(cluster), labels: labelsOf(cluster, 'redis') };
  return { apiVersion: 'v1', kind: 'Secret', metadata, data: encoded(files) };
}

/** `named` are the users of the spec. One that is not among `accounts` stays as it is. */
function changes(
  component: Component,
  member: Reached,
  accounts: readonly Account[],
  named: ReadonlySet<string>,
): UsersEffect[] {
  const pod = member.name;
  const set = accounts.flatMap((account) => changeTo(account, member));
  const remove = [...member.info.acl]
    .filter(([name, words]) => name !== 'default' && !named.has(name) && rulesIdIn(words) !== undefined)
    .map(([name]) => name);
  return set.length + remove.length > 0 ? [{ type: 'setUsers', optional: true, component, pod, set, remove }] : [];
}

function changeTo(account: Account, member: Reached): UsersEffect['set'] {
  const { name, passwords, rules } = account;
  const words = member.info.acl.get(name) ?? [];
  const [id, mark, isOn] = [idOf(rules), rulesIdIn(words), passwords.length > 0];
  // run.sh does not mark the user default, and its rules stay as they are.
  const isFromStart = name === 'default' && isOn && mark === undefined;
  if (!isFromStart && (mark !== id || words.includes('on') !== isOn))
    return [{ name, words: ['reset', ...wordsOf(account)], id }];
  const present = words.includes('nopass') ? ['nopass'] : hashesIn(words);
  if (sameJson(present.toSorted(), passwords.toSorted())) return [];
  if (!isFromStart) return [{ name, words: ['resetpass', ...passwords] }];
  return mayTakeOverDefault(member, passwords) ? [{ name, words: ['resetpass', ...passwords, markOf(id)] }] : [];
}

function mayTakeOverDefault({ pod, info: { acl } }: Reached, passwords: readonly string[]): boolean {
  // A password that someone set by hand, in a cluster that has none, is not ours to take away.
  const isByHand = passwords.includes('nopass') && pod?.spec?.volumes?.some(({ name }) => name === 'password') !== true;
  return !isByHand && hasOurDefault(acl);
}
