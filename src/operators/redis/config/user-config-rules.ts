// What becomes of the lines in the user's ConfigMap. A message names a line and its directive, never a value.
import { configMaps, type ObjectSet, type Path, quantityValue, quote, warning } from '../../../kit/index.ts';
import type { RedisCluster, Spec } from '../defaults.ts';
import { userConfigName } from '../names.ts';
import { SET_AT_START } from '../sharding/config.ts';
import { maxmemoryOf, MODE_LINES, SENTINEL_CONFIG } from './files.ts';
import {
  directiveOf,
  stopsWritesWhenIsolated,
  numberedLines,
  RESERVED,
  tuningIn,
  userConfigOf,
} from './user-config.ts';

type Warning = ReturnType<typeof warning>;
type Verdict = readonly [message: string, code: Warning['code']] | undefined;

interface Line {
  readonly directive: string;
  /** Unquoted, and in lower case. */
  readonly values: readonly string[];
}

export function* checkUserConfig({ metadata, spec }: RedisCluster, related: ObjectSet): Iterable<Warning> {
  const name = userConfigName(metadata.name);
  const isFenced = stopsWritesWhenIsolated(spec, userConfigOf(metadata.name, related));
  const judges: Readonly<Record<string, (text: string) => Verdict>> = {
    'config-file': (text) => judgeServerLine(parsed(text), spec, isFenced),
    'sentinel-config-file': judgeSentinelLine,
  };
  for (const [key, file] of Object.entries(related.get(configMaps, name)?.data ?? {})) {
    const judge = Object.hasOwn(judges, key) ? judges[key] : undefined;
    if (judge === undefined) {
      const message = `ConfigMap ${name}: the key ${quote(key)} has no effect; only ${Object.keys(judges).join(' and ')} are read`;
      yield warning([], message, 'NoEffect');
      continue;
    }
    // Offline, nothing has checked that the value is text.
    for (const [number, text] of numberedLines(typeof file === 'string' ? file : '')) {
      const verdict = judge(text);
      if (verdict) yield warning([], `ConfigMap ${name}, ${key} line ${number}: ${verdict[0]}`, verdict[1]);
    }
  }
}

function parsed(text: string): Line {
  const values = text.toLowerCase().replace(/["']/g, '').split(/\s+/).slice(1);
  return { directive: directiveOf(text), values };
}

function judgeServerLine(line: Line, spec: Spec, isFenced: boolean): Verdict {
  const ignored = folded(line) ?? dropped(line, spec) ?? overridden(line, spec, isFenced) ?? replacedBySpec(line, spec);
  return ignored ?? access(line, spec) ?? storage(line, spec);
}

/** For a directive of the spec. */
export function judgeDirective(name: string, value: string, spec: Spec, path: Path): Warning[] {
  const line = parsed(`${name} ${value}`);
  const isFenced =
    spec.redis.stopWritesWhenIsolated !== false && spec.redis.config?.['min-replicas-to-write'] === undefined;
  const verdict = overridden(line, spec, isFenced) ?? storage(line, spec);
  return verdict ? [warning(path, verdict[0].replace(`${name} `, ''), verdict[1])] : [];
}

const SET_BY_TLS = /^(?:tls-(?:port|replication|auth-clients|(?:cert|key|ca-cert)-file)|unixsocket(?:perm)?)$/;

function replacedBySpec({ directive, values: [first] }: Line, { redis, tls, users, defaultUser }: Spec): Verdict {
  const by = (field: string): Verdict => [`${directive} is overridden by spec.${field}`, 'NoEffect'];
  if (Object.hasOwn(redis.config ?? {}, directive)) return by('redis.config');
  if (tls !== undefined && SET_BY_TLS.test(directive)) return by('tls');
  if (directive !== 'user') return undefined;
  if (first === 'default' && defaultUser?.enabled === false) return by('defaultUser');
  return users?.some(({ name }) => name.toLowerCase() === first) === true ? by('users') : undefined;
}

/** No directive but those with free text takes one of these as a value. */
const COMMON_DIRECTIVES =
  /^(?:appendonly|appendfsync|maxmemory(?:-policy)?|maxclients|save|requirepass|tcp-keepalive)$/;
const FREE_TEXT = /^(?:user|rename-command|requirepass|loadmodule|(?:master|primary)(?:auth|user))$/;

function folded({ directive, values }: Line): Verdict {
  if (FREE_TEXT.test(directive) || !values.slice(1).some((value) => COMMON_DIRECTIVES.test(value))) return undefined;
  return ['holds several directives, and a server does not start with that; in YAML, use | and not >', 'MayNotStart'];
}

function dropped({ directive, values }: Line, { mode, passwordSecret, sentinel }: Spec): Verdict {
  const isAsFixed = directive === 'cluster-enabled' && values[0] === (mode === 'cluster' ? 'yes' : 'no');
  if (!RESERVED.test(directive) || isAsFixed) return undefined;
  if (directive === 'rename-command')
    return ['rename-command is dropped, so the command still works; forbid it in a user line', 'NoEffect'];
  if (directive !== 'requirepass') return [`${directive} is dropped, as Keelhook sets up replication`, 'NoEffect'];
  const hasOwn = passwordSecret !== undefined || Boolean(sentinel.password);
  return hasOwn ? ["requirepass is dropped, as the spec's password is used", 'NoEffect'] : undefined;
}

function overridden({ directive, values }: Line, { mode }: Spec, isFenced: boolean): Verdict {
  const name = directive.replace('slave', 'replica');
  if (mode === 'replica' && name.startsWith('cluster-') && name !== 'cluster-enabled')
    return [`${directive} has no effect in replica mode`, 'NoEffect'];
  if (mode === 'cluster' && SET_AT_START.test(name))
    return [`${directive} is overridden, as Keelhook sets it in cluster mode`, 'NoEffect'];
  if (isFenced && /^min-(?:replicas|slaves)-max-lag$/.test(directive))
    return [`${directive} is overridden, unless min-replicas-to-write is set too`, 'NoEffect'];
  const fixed = MODE_LINES[mode].fixed.find((text) => directiveOf(text) === name);
  if (fixed === undefined || parsed(fixed).values.join() === values.join()) return undefined;
  return [`${directive} is overridden by ${fixed}`, 'NoEffect'];
}

const EVERY_ADDRESS = /^-?(?:\*|0\.0\.0\.0|::\*?)$/;

function access({ directive, values }: Line, { passwordSecret, sentinel }: Spec): Verdict {
  const [first = '', ...rules] = values;
  if (directive === 'bind' && !values.some((address) => EVERY_ADDRESS.test(address)))
    return ["bind leaves out the pod's address, which locks out Keelhook, replicas and clients", 'AvailabilityRisk'];
  if (directive === 'tls-replication' && first === 'yes')
    return [
      'tls-replication stops replication, as servers reach each other on the plain port; use spec.tls',
      'AvailabilityRisk',
    ];
  if (directive === 'include') return ['include reads a file whose directives cannot be checked', 'Unchecked'];
  if (directive !== 'user') return undefined;
  if (/^keelhook(?:-|$)/.test(first)) return ["user takes a name that Keelhook's own users have", 'MayNotStart'];
  if (first !== 'default') return undefined;
  if (rules.findLast((rule) => ['on', 'off', 'reset'].includes(rule)) !== 'on')
    return [
      'user default is off, which locks out clients that give no user name; sentinels still admit them',
      'Advice',
    ];
  if (!rules.includes('nopass') && passwordSecret === undefined && !sentinel.password) return undefined;
  return rules.includes('nopass')
    ? ["user default has no password, so it admits anyone, another cluster's sentinels too", 'DataRisk']
    : ["user default replaces the spec's password on the servers", 'Advice'];
}

const UNITS: Readonly<Record<string, number>> = { k: 1e3, kb: 2 ** 10, m: 1e6, mb: 2 ** 20, g: 1e9, gb: 2 ** 30 };

function storage({ directive, values: [value = ''] }: Line, spec: Spec): Verdict {
  if (/^(?:replica|slave)-read-only$/.test(directive) && value === 'no')
    return [`${directive} no lets replicas take writes, which are then lost`, 'DataRisk'];
  if (directive === 'shutdown-on-sigterm' && /nosave|now|force/.test(value))
    return [`${directive} lets a server stop without its last writes saved or replicated`, 'DataRisk'];
  if (directive === 'dbfilename' && !value.endsWith('.rdb'))
    return ['dbfilename does not end in .rdb, so turning on appendonly would miss the dump', 'DataRisk'];
  return directive === 'maxmemory' ? maxmemory(value, spec) : undefined;
}

function maxmemory(value: string, spec: Spec): Verdict {
  const [, digits, unit = ''] = /^(\d+)(b|[kmg]b?)?$/.exec(value) ?? [];
  if (digits === undefined) return ['maxmemory must be a whole number with a unit such as mb or gb', 'MayNotStart'];
  const bytes = Number(digits) * (UNITS[unit] ?? 1);
  const { requests, limits: { memory } = {} } = spec.redis;
  if (memory !== undefined && maxmemoryOf(spec) > 0 && (bytes === 0 || bytes >= quantityValue(memory)))
    return [
      `maxmemory does not keep the server below its memory limit of ${memory}, at which it is killed`,
      'DataRisk',
    ];
  if (bytes <= quantityValue(requests.storage)) return undefined;
  return [`maxmemory is more than a volume of ${requests.storage} can hold, and writes fail when saves do`, 'DataRisk'];
}

function judgeSentinelLine(text: string): Verdict {
  if (tuningIn(text) !== undefined || SENTINEL_CONFIG.split('\n').includes(text)) return undefined;
  const [name = 'the line'] = /^(?:sentinel\s+)?[a-z-]{1,40}(?=\s)/.exec(text) ?? [];
  const read = 'down-after-milliseconds, failover-timeout and parallel-syncs';
  return [`${name} has no effect; only ${read} are read, each with a name and a number above 0`, 'NoEffect'];
}
