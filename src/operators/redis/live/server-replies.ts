import { REPORT_USER } from '../config/users.ts';
import { type History, pointIn } from '../history.ts';
import type { Report, ServerInfo } from '../observations.ts';
import { ID_LENGTH, MAX_LAG_SECONDS } from '../scripts/library.ts';
import type { Send } from './connection.ts';
import { type Fields, fieldsOf, type LegacyPod, numberIn, readEnrolment, readInfo } from './replies.ts';

const SETTINGS = ['replica-priority', 'repl-ping-replica-period', 'min-replicas-to-write', 'save'];

export async function readServer(send: Send, legacy?: LegacyPod): Promise<ServerInfo> {
  // The report is read first, so that it is never ahead of the rest.
  const [user, info, config] = await Promise.all([
    send('ACL', 'GETUSER', REPORT_USER),
    readInfo(send),
    send('CONFIG', 'GET', ...SETTINGS, 'stop-writes-on-bgsave-error', ...(legacy ? ['masterauth'] : [])).then(fieldsOf),
  ]);
  const notes = notesIn(user);
  const history = historyOf(info, notes);
  const isLinkUp = info.get('master_link_status') === 'up';
  const silence = numberIn(info, isLinkUp ? 'master_last_io_seconds_ago' : 'master_link_down_since_seconds');
  return {
    // It goes into the status, and a server's reply is not ours to trust.
    runId: (info.get('run_id') ?? '').slice(0, 40),
    version: versionOf(info),
    role: info.get('role') === 'master' ? 'master' : 'slave',
    follows: numberIn(info, 'master_port') > 0 ? info.get('master_host') : undefined,
    followsPort: numberIn(info, 'master_port') || undefined,
    isLinkUp,
    silentSeconds: silence < 0 ? Infinity : silence,
    isLoading: info.get('loading') !== '0' || (legacy === undefined && !notes.has('at')),
    isFailingOver: (info.get('master_failover_state') ?? 'no-failover') !== 'no-failover',
    priority: numberIn(config, 'replica-priority'),
    pingSeconds: numberIn(config, 'repl-ping-replica-period'),
    history,
    keys: total(info, 'keys'),
    connectedReplicas: numberIn(info, 'connected_slaves'),
    replicating: replicatingIn(info),
    refusal: refusalOf(info, config),
    isPersistent: info.get('aof_enabled') === '1' || Boolean(config.get('save')),
    isSaveFailing: ['rdb_last_bgsave', 'aof_last_write', 'aof_last_bgrewrite'].some((step) => hasFailed(info, step)),
    report: notes.has('at') ? reportOf(notes, history) : undefined,
    enrolment: legacy ? await readEnrolment(send, legacy.passwords, config.get('masterauth')) : 'uses',
  };
}

/** Valkey also gives the version of Redis that it came from. */
export function versionOf(info: Fields): string | undefined {
  const product = info.has('valkey_version') ? 'valkey' : 'redis';
  const [version] = /^\d{1,3}(?:\.\d{1,3}){2}/.exec(info.get(`${product}_version`) ?? '') ?? [];
  return version && `${product} ${version}`;
}

/** Each key pattern of the report's user is `~name=value`. */
export function notesIn(user: unknown): Fields {
  const patterns = (fieldsOf(user).get('keys') ?? '').matchAll(/~(\w+)=(\S+)/g);
  return new Map([...patterns].map(([, name = '', value = '']) => [name, value]));
}

function historyOf(info: Fields, notes: Fields): History {
  const idIn = (name: string): string => (info.get(name) ?? '').slice(0, ID_LENGTH);
  const now = { id: idIn('master_replid'), offset: numberIn(info, 'master_repl_offset') };
  const fork = numberIn(info, 'second_repl_offset') - 1;
  const previous = fork < 0 ? [] : [{ id: idIn('master_replid2'), offset: fork, isOpen: true }];
  // A replica that has never had a link still holds what it started with.
  const hasNoRole = info.get('master_link_down_since_seconds') === '-1';
  const at = pointIn(notes.get('at'));
  if (at === undefined) {
    const isFromLog = hasNoRole && info.get('aof_enabled') === '1';
    return { ...now, ancestors: previous, ...(isFromLog && { offset: 0, log: { earlier: 0, role: 'unknown' } }) };
  }
  const ancestors = (notes.get('ancestors') ?? '').split(',').flatMap((entry) => pointIn(entry) ?? []);
  const log = logIn(notes);
  if (log !== undefined && hasNoRole) return { id: at.id, offset: at.offset, ancestors, log };
  if (at.id === now.id) return { ...now, ancestors };
  // The agent has yet to notice the new id.
  return {
    ...now,
    ancestors: [...previous, ...(previous[0]?.id === at.id ? [] : [{ ...at, isOpen: true }]), ...ancestors],
  };
}

function logIn(notes: Fields): History['log'] {
  const [earlier, role] = notes.get('log')?.split(':') ?? [];
  if (earlier === undefined) return undefined;
  return {
    earlier: Number(earlier),
    role: role === 'master' || role === 'slave' || role === 'failed' ? role : 'unknown',
  };
}

function reportOf(notes: Fields, { id }: History): Report {
  return {
    isCurrent: pointIn(notes.get('at'))?.id === id,
    isFenced: notes.get('fence') === 'true',
    alone: notes.get('alone'),
    isVolumeFull: notes.has('full'),
    idledSeconds: numberIn(notes, 'idled'),
    discarded: pointIn(notes.get('discarded')),
  };
}

export function total(info: Fields, count: 'keys' | 'expires'): number {
  const databases = [...info].filter(([name]) => /^db\d+$/.test(name));
  return databases.reduce((sum, [, counts]) => sum + numberIn(pairsIn(counts), count), 0);
}

function pairsIn(text: string): Fields {
  return fieldsOf(text.split(/[=,]/));
}

/** Those that are connected to it, in any state. */
export function replicasIn(info: Fields): Fields[] {
  return [...info].filter(([name]) => /^slave\d+$/.test(name)).map(([, text]) => pairsIn(text));
}

function replicatingIn(info: Fields): string[] {
  return replicasIn(info)
    .filter((replica) => replica.get('state') === 'online' && numberIn(replica, 'lag') <= MAX_LAG_SECONDS)
    .map((replica) => replica.get('ip') ?? '');
}

export function hasFailed(info: Fields, step: string): boolean {
  return info.get(`${step}_status`) === 'err' && (step.startsWith('rdb') || info.get('aof_enabled') === '1');
}

export function refusalOf(info: Fields, config: Fields): ServerInfo['refusal'] {
  const stopsOnError = Boolean(config.get('save')) && config.get('stop-writes-on-bgsave-error') === 'yes';
  if ((stopsOnError && hasFailed(info, 'rdb_last_bgsave')) || hasFailed(info, 'aof_last_write')) return 'MISCONF';
  const good = info.get('min_slaves_good_slaves');
  if (good !== undefined && Number(good) < numberIn(config, 'min-replicas-to-write')) return 'NOREPLICAS';
  const policy = info.get('maxmemory_policy') ?? '';
  const canEvict = policy.startsWith('allkeys') || (policy.startsWith('volatile') && total(info, 'expires') > 0);
  const used = numberIn(info, 'used_memory') - numberIn(info, 'mem_not_counted_for_evict');
  return !canEvict && used > (numberIn(info, 'maxmemory') || Infinity) ? 'OOM' : undefined;
}
