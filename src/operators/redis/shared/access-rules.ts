// Admission for TLS, users and directives. A message never repeats a rule, which might be a password.
import { type Finding, parseImage, type Path, problem, warning } from '../../../kit/index.ts';
import { FIXED_LINES } from '../config/files.ts';
import { judgeDirective } from '../config/user-config-rules.ts';
import { directiveOf, RESERVED } from '../config/user-config.ts';
import type { RedisCluster, Spec } from '../defaults.ts';
import { aclSecretName, authSecretName, tlsSecretName, usersSecretName } from '../names.ts';
import { DIRECTIVES } from './directive-table.ts';
import { wantedDirectives } from './directives.ts';

/** Each is a line on every pod, and part of every sync's questions. */
const MAX_USERS = 200;
const MAX_DIRECTIVES = 200;
const MAX_RULES_LENGTH = 4000;
const MAX_VALUE_LENGTH = 1000;

export function* checkAccess(cluster: RedisCluster, old: Spec | undefined): Iterable<Finding> {
  const { spec } = cluster;
  yield* secretNames(cluster);
  yield* users(spec);
  yield* tls(spec, old);
  yield* directives(spec);
  if (old !== undefined) yield* passwordChange(spec, old);
}

function* secretNames({ metadata: { name }, spec }: RedisCluster): Iterable<Finding> {
  const own = [aclSecretName(name), authSecretName(name), tlsSecretName(name), usersSecretName(name)];
  const references: [Path, string | undefined][] = [
    [['tls', 'secretName'], spec.tls?.secretName],
    ...(spec.users ?? []).map(({ passwordSecret }, index): [Path, string] => [
      ['users', index, 'passwordSecret', 'name'],
      passwordSecret.name,
    ]),
  ];
  for (const [path, secret = ''] of references) {
    if (own.includes(secret))
      yield problem(['spec', ...path], "is the name of one of Keelhook's own Secrets", 'Reserved');
  }
}

function* users({ users = [], defaultUser, passwordSecret, sentinel }: Spec): Iterable<Finding> {
  if (users.length > MAX_USERS) yield problem(['spec', 'users'], `must have at most ${MAX_USERS} entries`, 'TooLarge');
  for (const [index, { name, rules }] of users.entries()) {
    const at = (key: string): Path => ['spec', 'users', index, key];
    if (!/^[a-z\d][\w.@:-]{0,127}$/i.test(name))
      yield problem(at('name'), "must be at most 128 letters, digits or '_.@:-', from a letter or digit", 'BadFormat');
    else if (name === 'default') yield problem(at('name'), 'cannot be default; see spec.passwordSecret', 'Reserved');
    else if (name.startsWith('keelhook')) yield problem(at('name'), 'cannot start with keelhook', 'Reserved');
    else if (users.findIndex((other) => other.name === name) < index)
      yield problem(at('name'), 'is the name of an earlier user', 'Duplicate');
    yield* aclRules(rules, at('rules'));
  }
  const hasPassword = passwordSecret !== undefined || Boolean(sentinel.password);
  const path = ['spec', 'defaultUser', 'enabled'];
  if (defaultUser?.enabled !== false) {
    if (users.length > 0 && !hasPassword)
      yield warning(['spec', 'users'], 'keep nobody out while the user default is on and the spec has no password');
  } else if (users.length === 0)
    yield warning(path, 'locks out every client, as spec.users is empty', 'AvailabilityRisk');
  else if (hasPassword) yield warning(path, "is false, so the spec's password admits nobody", 'NoEffect');
}

const PERMISSION =
  /^(?:[+-]@?[\w.|:-]+|(?:%(?:R|W|RW))?~.*|&.*|db=[\d,]+|(?:all|reset)(?:keys|channels|dbs)|(?:all|no)commands)$/i;

function* aclRules(rules: string, path: Path): Iterable<Finding> {
  const words = rules.match(/\S+/g) ?? [];
  const wrong = words.findIndex((word) => !PERMISSION.test(word.replace(/^\(|\)$/g, '')));
  const brackets = words.map((word) => (word.startsWith('(') ? '(' : '') + (word.endsWith(')') ? ')' : '')).join('');
  if (rules.length > MAX_RULES_LENGTH)
    yield problem(path, `must be at most ${MAX_RULES_LENGTH} characters`, 'TooLarge');
  else if (/["']|[^\t\n -~]/.test(rules)) yield problem(path, 'must be printable ASCII, without quotes', 'UnsafeText');
  else if (wrong >= 0) {
    const message = `word ${wrong + 1} is no permission such as ~key:*, &channel, +get or -@admin; the password comes from passwordSecret`;
    yield problem(path, message, 'BadFormat');
  } else if (!/^(?:\(\))*$/.test(brackets))
    yield problem(path, 'has a selector whose ( and ) do not match', 'BadFormat');
  else if (!words.some((word) => /^\(?(?:\+|allcommands)/i.test(word)))
    yield warning(path, 'allow no command; add one such as +@read', 'NoEffect');
}

function* tls({ tls, sentinel }: Spec, old: Spec | undefined): Iterable<Finding> {
  const path = ['spec', 'tls', 'allowPlaintext'];
  if (tls?.allowPlaintext === true) {
    const links = sentinel.replicas > 0 ? ', and replicas and sentinels use them' : '';
    yield warning(path, `keeps the plain ports open${links}; set it to false once every client uses TLS`);
  } else if (tls !== undefined && old !== undefined && old.tls === undefined) {
    yield warning(path, 'is false, so clients without TLS are cut off once the pods are replaced', 'AvailabilityRisk');
  }
}

function* passwordChange(spec: Spec, old: Spec): Iterable<Finding> {
  const [has, had] = [spec, old].map(({ passwordSecret, sentinel }) => Boolean(passwordSecret ?? sentinel.password));
  if (has === had || spec.defaultUser?.enabled === false) return;
  const path = (has ? spec : old).passwordSecret ? ['spec', 'passwordSecret'] : ['spec', 'sentinel', 'password'];
  yield has
    ? warning(path, 'is required of every new connection at once, before the pods are replaced', 'AvailabilityRisk')
    : warning(path, 'is removed, so anyone who reaches the pods can use the data', 'DataRisk');
}

const FORBIDDEN: readonly (readonly [RegExp, string])[] = [
  [/^(?:requirepass|user|aclfile|acl-pubsub-default)$/, 'use spec.passwordSecret and spec.users'],
  [/^tls-(?:port|replication|cluster|auth-clients|.*-(?:file|dir|pass))$|^unixsocket/, 'use spec.tls'],
  [/^(?:dbfilename|append(?:dir|file)name)$/, 'a server would start without the data in the present files'],
  [/^(?:include|loadmodule|rename-command)$/, 'it is not a single value'],
  [RESERVED, 'Keelhook sets up replication'],
  [new RegExp(`^(?:bind|pidfile|supervised|${FIXED_LINES.map(directiveOf).join('|')})$`), 'the pod depends on it'],
];

function* directives(spec: Spec): Iterable<Finding> {
  const wanted = wantedDirectives(spec);
  const path = ['spec', 'redis', 'config'];
  if (wanted.size > MAX_DIRECTIVES) yield problem(path, `must have at most ${MAX_DIRECTIVES} entries`, 'TooLarge');
  if (wanted.has('rdb-version-check') && /(?:^|\/)redis$/.test(parseImage(spec.redis.image).repository))
    yield problem([...path, 'rdb-version-check'], "is Valkey's, and Redis does not start with it", 'Inconsistent');
  for (const [name, value] of wanted) yield* directive(name, value, [...path, name], spec);
}

function* directive(name: string, value: string, path: Path, spec: Spec): Iterable<Finding> {
  const [, why] = FORBIDDEN.find(([pattern]) => pattern.test(name.replace('slave', 'replica'))) ?? [];
  const rule = DIRECTIVES.get(name)?.rule;
  if (!/^[a-z][\da-z_.-]{0,99}$/.test(name))
    yield problem(path, 'must be named in lower case, such as maxmemory-policy', 'BadFormat');
  else if (why !== undefined) yield problem(path, `cannot be set here: ${why}`, 'Reserved');
  else if (name.includes('slave'))
    yield problem(path, `must be spelt ${name.replace('slave', 'replica')}`, 'BadFormat');
  else if (value.length > MAX_VALUE_LENGTH)
    yield problem(path, `must be at most ${MAX_VALUE_LENGTH} characters`, 'TooLarge');
  else if (/[^ -~]/.test(value)) yield problem(path, 'must be one line of printable ASCII', 'UnsafeText');
  else if (rule === undefined)
    yield warning(path, 'is not known to Keelhook; it is tried on a server, and then rolled out', 'Unchecked');
  else if (!rule.pattern.test(value)) yield problem(path, `must be ${rule.expected}`, 'BadFormat');
  else yield* judgeDirective(name, value, spec, path);
}
