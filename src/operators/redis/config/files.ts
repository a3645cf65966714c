// No file depends on a pod count or on who is master, or scaling and failover would restart pods.
import { quantityValue } from '../../../kit/index.ts';
import type { Spec } from '../defaults.ts';
import { type Component, PORTS } from '../names.ts';
import { READY_SCRIPT, START_SCRIPT, STOP_SCRIPT } from './scripts.ts';
import { type UserConfig, wantsAppendOnly } from './user-config.ts';

export type Files = Readonly<Record<Component, Readonly<Record<string, string>>>>;

/** What each component reads from the ConfigMap. */
export function filesOf(spec: Spec, user: UserConfig): Files {
  const shared = { 'start.sh': START_SCRIPT, 'ready.sh': READY_SCRIPT };
  return {
    redis: { ...shared, 'stop.sh': STOP_SCRIPT, 'redis.conf': serverConfig(spec, user) },
    sentinel: { ...shared, 'sentinel.conf': SENTINEL_CONFIG },
  };
}

/** The last line of a directive wins: defaults, then the user's, then what may not change. */
function serverConfig({ redis }: Spec, user: UserConfig): string {
  // The rest of the limit is for buffers, and for the fork that writes a snapshot.
  const maxmemory = Math.floor(quantityValue(redis.limits?.memory ?? '0') * 0.75);
  return linesToText([
    'save 900 1 300 10 60 10000',
    'appendonly no',
    'repl-backlog-size 16mb',
    ...(maxmemory > 0 ? [`maxmemory ${BigInt(maxmemory)}`] : []),
    ...user.lines,
    // In the one spelling that start.sh looks for.
    ...(wantsAppendOnly(user) ? ['appendonly yes'] : []),
    `port ${PORTS.redis}`,
    'dir /data',
    'daemonize no',
    'logfile ""',
    'protected-mode no',
  ]);
}

/** It names no master: the hook registers one, so that a restarted sentinel never brings back an old one. */
const SENTINEL_CONFIG = linesToText([
  `port ${PORTS.sentinel}`,
  'dir /run/redis',
  'sentinel resolve-hostnames yes',
  'sentinel announce-hostnames yes',
]);

function linesToText(lines: readonly string[]): string {
  return `${lines.join('\n')}\n`;
}
