// No file depends on a pod count or on who is master, or scaling and failover would restart pods.
import { quantityValue } from '../../../kit/index.ts';
import type { RedisCluster, Spec } from '../defaults.ts';
import { type Component, PORTS } from '../names.ts';
import { agentScript } from '../scripts/agent.ts';
import { HISTORY_SCRIPT } from '../scripts/history.ts';
import { type Extras, libraryScript } from '../scripts/library.ts';
import { preStopScript } from '../scripts/pre-stop.ts';
import { PROBE_SCRIPT, runScript } from '../scripts/run.ts';
import { tlsScript } from '../scripts/tls.ts';
import { SHARD_DEFAULT_LINES, SHARD_FIXED_LINES, shardScripts } from '../sharding/config.ts';
import { busPortOf } from '../sharding/names.ts';
import { directiveOf, type UserConfig, wantsAppendOnly } from './user-config.ts';

export type Files = Readonly<Record<Component, Readonly<Record<string, string>>>>;

/** What each component reads from the ConfigMap. */
export function filesOf(
  { metadata, spec }: Pick<RedisCluster, 'metadata' | 'spec'>,
  user: UserConfig,
  extras: Extras,
): Files {
  if (spec.mode === 'cluster') {
    const config = `${serverConfig(spec, user)}cluster-port ${busPortOf(metadata)}\n`;
    return { redis: { ...shardScripts(extras), 'redis.conf': config }, sentinel: {} };
  }
  const shared = {
    'library.sh': libraryScript(extras),
    'run.sh': runScript(extras),
    'probe.sh': PROBE_SCRIPT,
    ...(extras.hasTls && { 'tls.sh': tlsScript('tls-replication') }),
  };
  const own = { 'agent.sh': agentScript(extras), 'history.sh': HISTORY_SCRIPT, 'pre-stop.sh': preStopScript(extras) };
  return {
    redis: { ...shared, ...own, 'redis.conf': serverConfig(spec, user) },
    sentinel: { ...shared, 'sentinel.conf': SENTINEL_CONFIG },
  };
}

/** The rest of the limit is for buffers, and for the fork that writes a snapshot. 0 without a limit. */
export function maxmemoryOf({ redis }: Spec): number {
  return Math.floor(quantityValue(redis.limits?.memory ?? '0') * 0.75);
}

export const FIXED_LINES = [
  `port ${PORTS.redis}`,
  'dir /data',
  'daemonize no',
  'logfile ""',
  'protected-mode no',
  // Without a backlog a master counts no offset, and its dumps cannot be compared with any other.
  'repl-backlog-ttl 0',
  // So that a replica notices within seconds that its master has gone quiet.
  'repl-ping-replica-period 1',
  // Otherwise a replica whose volume is full crashes at the next write, with all that it has not saved.
  'replica-ignore-disk-write-errors yes',
];

/** The lines of `redis.conf` that depend on the mode. Unlike other directives, the save points add up. */
export const MODE_LINES: Readonly<Record<Spec['mode'], Record<'save' | 'defaults' | 'fixed', readonly string[]>>> = {
  replica: { save: ['save 900 1 300 10 60 10000'], defaults: ['appendonly no'], fixed: FIXED_LINES },
  cluster: { save: ['save ""'], defaults: SHARD_DEFAULT_LINES, fixed: [...FIXED_LINES, ...SHARD_FIXED_LINES] },
};

/** The last line of a directive wins: defaults, then the user's, then what may not change. */
function serverConfig(spec: Spec, user: UserConfig): string {
  const maxmemory = maxmemoryOf(spec);
  const { save, defaults, fixed } = MODE_LINES[spec.mode];
  return linesToText([
    ...(user.lines.some((line) => directiveOf(line) === 'save') ? [] : save),
    ...defaults,
    'repl-backlog-size 16mb',
    ...(maxmemory > 0 ? [`maxmemory ${BigInt(maxmemory)}`] : []),
    ...user.lines,
    // In the one spelling that run.sh looks for.
    ...(wantsAppendOnly(user) ? ['appendonly yes'] : []),
    ...fixed,
  ]);
}

/** It names no master: the hook registers one, so that a restarted sentinel never brings back an old one. */
export const SENTINEL_CONFIG = linesToText([
  `port ${PORTS.sentinel}`,
  'dir /run/redis',
  'sentinel resolve-hostnames yes',
  'sentinel announce-hostnames yes',
]);

function linesToText(lines: readonly string[]): string {
  return `${lines.join('\n')}\n`;
}
