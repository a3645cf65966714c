// All that one sync decides about TLS, users and directives, for any mode.
import {
  configMaps,
  emitEvent,
  type EventEffect,
  hold,
  listBriefly,
  sameJson,
  type Secret,
  secrets,
} from '../../../kit/index.ts';
import type { Blueprint } from '../children/pod.ts';
import { type Files, filesOf } from '../config/files.ts';
import { stopsWritesWhenIsolated, type UserConfig, userConfigOf, userNamedIn } from '../config/user-config.ts';
import type { Spec } from '../defaults.ts';
import { aclSecretName, authSecretName, configMapName, tlsSecretName } from '../names.ts';
import { type Password, passwordOf } from '../password.ts';
import type { Status } from '../schema.ts';
import {
  ACCEPTED_KEY,
  acceptedDirectives,
  directiveChanges,
  directiveLines,
  type DirectivesEffect,
  type Overrides,
  startingNote,
} from './directives.ts';
import { type Fleet, type FleetInput, isMounted, isRunning, mounts, type Obstacle, reached } from './fleet.ts';
import { type Tls, tlsOf, tlsSecret } from './tls.ts';
import { usersOf, type UsersEffect } from './users.ts';

export type AccessEffect = UsersEffect | DirectivesEffect;

export interface Access {
  readonly blueprint: Blueprint;
  readonly user: UserConfig;
  /** What the ConfigMap holds: the blueprint's files, with what needs no restart and what older pods still need. */
  readonly files: Files;
  readonly secrets: readonly Secret[];
  readonly tls: Tls;
  /** They come before a server is given a role, and so clients. */
  readonly effects: readonly AccessEffect[];
  readonly events: readonly EventEffect[];
  /** What is under way, for the condition `Progressing`. */
  readonly pending: string | undefined;
  readonly obstacle: Obstacle | undefined;
  readonly status: Pick<Status, 'tls' | 'passwords' | 'passwordSource' | 'refused'>;
}

export function secretsNamedIn({ passwordSecret, users = [], tls }: Spec): string[] {
  const names = [passwordSecret?.name, ...users.map((user) => user.passwordSecret.name), tls?.secretName];
  return [...new Set(names)].filter((name) => name !== undefined);
}

export function accessOf(input: FleetInput, fleet: Fleet, overrides?: Overrides): Access {
  const { parent, related } = input;
  const {
    metadata: { name, namespace },
    spec,
  } = parent;
  const accepted = acceptedDirectives(input, fleet);
  const written = userConfigOf(name, related);
  const user = { ...written, lines: [...written.lines, ...directiveLines(accepted, false)] };
  const password = passwordOf(input);
  const [tls, users] = [tlsOf(input, fleet), usersOf(input, fleet, user, password)];
  const extras = { hasTls: tls.isWanted, hasAcl: users.isWanted };
  const blueprint = {
    ...{ name, namespace, spec, ...extras },
    files: withSecretLines(filesOf(parent, user, extras), user),
    password: mountablePassword(password, input, fleet),
    isFenced: stopsWritesWhenIsolated(spec, user),
  };
  const directives = directiveChanges(input, fleet, accepted, blueprint.files.redis['redis.conf'] ?? '', overrides);
  const inUse = {
    hasTls: tls.isWanted || isMounted(fleet, tlsSecretName(name)),
    hasAcl: users.isWanted || isMounted(fleet, aclSecretName(name)),
    isServed: true,
  };
  const served = filesOf(parent, { ...user, lines: [...user.lines, ...linesStillNeeded(input, fleet, user)] }, inUse);
  const effects = [...users.effects, ...directives.effects];
  const refused = [...users.refusals, ...directives.refusals];
  return {
    ...{ blueprint, user, tls, effects },
    files: withDirectives(served, accepted),
    secrets: [
      ...(tls.setup ? [tlsSecret(name, tls.setup)] : []),
      ...(inUse.hasAcl || users.isRotating ? [users.secret] : []),
      ...formerPassword(input, fleet, blueprint.password),
    ],
    events: rotationEvents(users.status, parent.status?.passwords),
    pending: pendingOf(tls, effects),
    obstacle: tls.obstacle ?? users.obstacle ?? refusalObstacle(refused),
    status: {
      tls: tls.status,
      passwords: users.status,
      passwordSource: password?.source ?? 'None',
      refused: refused.length > 0 ? refused : undefined,
    },
  };
}

/** Only for the hash, by which a change to one is rolled out. */
function withSecretLines(files: Files, { secretLines }: UserConfig): Files {
  return secretLines.length === 0 ? files : { ...files, redis: { ...files.redis, users: secretLines.join('\n') } };
}

function withDirectives(files: Files, accepted: ReadonlyMap<string, string>): Files {
  if (accepted.size === 0) return files;
  const lines = [...directiveLines(accepted, true), ...startingNote(accepted)];
  const config = [files.redis['redis.conf'], ...lines.map((line) => `${line}\n`)].join('');
  const record = JSON.stringify(Object.fromEntries(accepted));
  return { ...files, redis: { ...files.redis, 'redis.conf': config, [ACCEPTED_KEY]: record } };
}

/** An earlier release copied users with their passwords. Its pods would restart without them, and perhaps open to all. */
function linesStillNeeded({ parent, children }: FleetInput, { servers }: Fleet, { secretLines }: UserConfig): string[] {
  const { name } = parent.metadata;
  if (!servers.some((server) => isRunning(server) && !mounts(server.pod, aclSecretName(name)))) return [];
  const stored = children.get(configMaps, configMapName(name))?.data?.['redis.conf']?.split('\n') ?? [];
  const names = new Set(secretLines.map(userNamedIn));
  return stored.filter((line) => names.has(userNamedIn(line)));
}

/** Servers that run are not replaced by pods that would wait for a Secret. */
function mountablePassword(password: Password | undefined, input: FleetInput, fleet: Fleet): Password | undefined {
  if (password === undefined || password.value !== undefined || reached(fleet.servers).length === 0) return password;
  const ref = mountedPassword(fleet);
  if (sameJson(ref, password.ref)) return password;
  // The value is not needed again, and `formerPassword` holds the Secret if it is ours.
  return ref && { ...password, ref, value: Buffer.alloc(0) };
}

function mountedPassword({ serverSets: [set] }: Fleet): Password['ref'] | undefined {
  const volume = set?.spec?.template.spec?.volumes?.find(({ name }) => name === 'password');
  const { secretName: name, items: [item] = [] } = volume?.secret ?? {};
  return name === undefined || item === undefined ? undefined : { name, key: item.key };
}

function formerPassword({ parent, children }: FleetInput, fleet: Fleet, password: Password | undefined): Secret[] {
  const secret = children.get(secrets, authSecretName(parent.metadata.name));
  return secret && password?.isOurs !== true && isMounted(fleet, secret.metadata.name) ? [hold(secret)] : [];
}

function pendingOf(tls: Tls, effects: readonly AccessEffect[]): string | undefined {
  if (tls.isChanging) return 'Waiting for the pods to load a change of TLS';
  const pods = [...new Set(effects.map(({ pod }) => pod))];
  return pods.length > 0
    ? `Setting users or directives on ${pods.length === 1 ? pods.join() : `${pods.length} pods`}`
    : undefined;
}

function refusalObstacle(refused: NonNullable<Status['refused']>): Obstacle | undefined {
  const message = listBriefly(refused, 5, (refusal) => `${refusal.field} is refused: ${refusal.message}`);
  return refused.length > 0 ? { reason: 'ValueRefused', message } : undefined;
}

function rotationEvents(passwords: Status['passwords'] = {}, stored: Status['passwords'] = {}): EventEffect[] {
  return Object.entries(passwords).flatMap(([user, { current, previous }]) => {
    const [before, until] = [stored[user]?.current, previous?.at(-1)?.validUntil];
    if (before === current || (before ?? until) === undefined) return [];
    const fate = until === undefined ? 'no longer works' : `works until ${until}`;
    return [emitEvent('Normal', 'PasswordRotated', `The user ${user} has a new password; the old one ${fate}`)];
  });
}
