import { REPORT_USER } from '../../config/users.ts';
import { ReplyError, type Send } from '../../live/connection.ts';
import { type Fields, fieldsOf, numberIn, readInfo } from '../../live/replies.ts';
import { hasFailed, notesIn, refusalOf, replicasIn, total, versionOf } from '../../live/server-replies.ts';
import { refusal } from '../../live/session.ts';
import { ID_LENGTH } from '../../scripts/library.ts';
import { STOPPING_USER } from '../names.ts';
import type { Entry, Migration, NodeInfo, OpenSlot } from '../observations.ts';
import type { Position } from '../position.ts';
import { parseSlots } from '../slots.ts';

const SETTINGS = [
  'min-replicas-to-write',
  'cluster-replica-no-failover',
  'cluster-node-timeout',
  'save',
  'stop-writes-on-bgsave-error',
];

/** Fails until the server has loaded its data, and its agent has reported. */
export async function readNode(send: Send): Promise<NodeInfo> {
  // The report is read first, so that it is never ahead of the rest.
  const [user, stopping, info, config, nodes, state, commands] = await Promise.all([
    send('ACL', 'GETUSER', REPORT_USER),
    send('ACL', 'GETUSER', STOPPING_USER),
    readInfo(send),
    send('CONFIG', 'GET', ...SETTINGS).then(fieldsOf),
    send('CLUSTER', 'NODES').then(String),
    send('CLUSTER', 'INFO').then(String),
    send('COMMAND', 'INFO', 'cluster|migrateslots', 'cluster|migration'),
  ]).catch((error: unknown) => {
    throw error instanceof ReplyError && error.word === 'LOADING' ? refusal('loading its data') : error;
  });
  const notes = notesIn(user);
  if (info.get('loading') !== '0' || !notes.has('at')) throw refusal('loading its data');
  const { table, own, openSlots } = parseNodes(nodes);
  const role = own.isMaster ? 'master' : 'slave';
  const isHeld = numberIn(config, 'min-replicas-to-write') > 0;
  const isLinkUp = info.get('master_link_status') === 'up';
  const silence = numberIn(info, isLinkUp ? 'master_last_io_seconds_ago' : 'master_link_down_since_seconds');
  return {
    // It goes into the status, and a server's reply is not ours to trust.
    runId: (info.get('run_id') ?? '').slice(0, 40),
    version: versionOf(info),
    ...{ id: own.id, masterId: own.masterId, epoch: own.epoch, slots: own.slots, role, table, openSlots },
    hasTwoRoles: own.isMaster && info.has('master_host') && (await isStillReplica(send)),
    busPort: own.busPort,
    currentEpoch: Number(/cluster_current_epoch:(\d+)/.exec(state)?.[1] ?? 0),
    migration: await readMigration(send, commands, own.isMaster, state),
    isClusterOk: state.includes('cluster_state:ok'),
    ...{ isHeld, isLinkUp, isStopping: stopping !== null },
    isSynced: role === 'slave' && config.get('cluster-replica-no-failover') === 'no',
    followsIp: info.get('master_host'),
    followsPort: numberIn(info, 'master_port') || undefined,
    silentSeconds: silence < 0 ? Infinity : silence,
    replicas: replicasIn(info).map((replica) => replica.get('ip') ?? ''),
    replicationId: info.get('master_replid') ?? '',
    offset: numberIn(info, 'master_repl_offset'),
    position: (isLive(info, notes, isHeld) ? livePosition : notedPosition)(info, notes),
    keys: total(info, 'keys'),
    nodeTimeoutSeconds: numberIn(config, 'cluster-node-timeout') / 1000,
    memory: memoryOf(info),
    refusal: refusalOf(info, config),
    isSaveFailing: ['rdb_last_bgsave', 'aof_last_write', 'aof_last_bgrewrite'].some((step) => hasFailed(info, step)),
    isVolumeFull: notes.has('full'),
  };
}

/** It may have been promoted between the replies to INFO and CLUSTER NODES. */
async function isStillReplica(send: Send): Promise<boolean> {
  return (await readInfo(send)).has('master_host');
}

export function parseNodes(text: string): { table: Map<string, Entry>; own: Entry; openSlots: OpenSlot[] } {
  // A node in a handshake has a made-up id.
  const lines = text.split('\n').filter((line) => /^[\da-f]{40} \S+ (?!\S*handshake)/.test(line));
  const ownLine = lines.find((line) => / myself\b/.test(line));
  if (ownLine === undefined) throw refusal('CLUSTER NODES does not list the server itself');
  const openSlots = [...ownLine.matchAll(/\[(\d+)-([<>])-([\da-f]{40})\]/g)].map(
    ([, slot, arrow, peerId = '']): OpenSlot => ({
      slot: Number(slot),
      direction: arrow === '>' ? 'migrating' : 'importing',
      peerId,
    }),
  );
  return { table: new Map(lines.map(entryOf).map((entry) => [entry.id, entry])), own: entryOf(ownLine), openSlots };
}

function entryOf(line: string): Entry {
  const [id = '', address = '', flags = '', masterId, , , epoch, link, ...slots] = line.trim().split(' ');
  const [endpoint = '', hostname = ''] = address.split(',');
  return {
    id,
    ip: flags.includes('noaddr') ? '' : endpoint.replace(/:\d+@\d+$/, ''),
    busPort: Number(endpoint.split('@')[1]),
    hostname,
    isMaster: flags.includes('master'),
    masterId: masterId === '-' ? undefined : masterId,
    epoch: Number(epoch) || 0,
    slots: slots.length === 0 ? [] : parseSlots(slots),
    isFailing: /(?:^|,)fail/.test(flags),
    isConnected: link === 'connected',
  };
}

const notedIds = (notes: Fields): string[] =>
  [notes.get('at')?.split(':')[0], ...(notes.get('ancestors')?.split(',') ?? [])].flatMap((id) => id || []);

/** Whether its own id and offset describe its data. */
function isLive(info: Fields, notes: Fields, isHeld: boolean): boolean {
  if (!info.has('master_link_status')) return !isHeld;
  // One that was emptied to become a replica keeps the ids of the data that it had.
  const isEmptied = isHeld && total(info, 'keys') === 0;
  return info.get('master_link_status') === 'up' || (notes.has('live') && !isEmptied);
}

function livePosition(info: Fields, notes: Fields): Position {
  const names = ['master_replid', ...(numberIn(info, 'second_repl_offset') > 0 ? ['master_replid2'] : [])];
  const own = names.map((name) => (info.get(name) ?? '').slice(0, ID_LENGTH));
  return { ids: [...new Set([...own, ...notedIds(notes)])], offset: numberIn(info, 'master_repl_offset') };
}

/** A note of data that had keys says nothing about a server that has none. */
function notedPosition(info: Fields, notes: Fields): Position | undefined {
  const [id, offset, hadKeys = '1'] = notes.get('at')?.split(':') ?? [];
  const isEmptied = hadKeys === '1' && total(info, 'keys') === 0;
  return !id || isEmptied ? undefined : { ids: notedIds(notes), offset: Number(offset) || 0 };
}

function memoryOf(info: Fields): NodeInfo['memory'] {
  const used = numberIn(info, 'used_memory') - numberIn(info, 'mem_not_counted_for_evict');
  const fixed = ['used_memory_startup', 'mem_replication_backlog', 'mem_clients_normal', 'mem_cluster_links'];
  const data = fixed.reduce((rest, name) => rest - numberIn(info, name), used);
  return { used, data: Math.max(0, data), max: numberIn(info, 'maxmemory') };
}

const ENDED = /^(?:success|completed|failed|cancell?ed)$/;
const MAX_ERROR = 200;

/** `commands` is the reply to COMMAND INFO, which is nil for a command that the server lacks. */
async function readMigration(send: Send, commands: unknown, isMaster: boolean, state: string): Promise<Migration> {
  const [exports, imports] = Array.isArray(commands) ? commands.map(Boolean) : [];
  const command = exports ? 'MIGRATESLOTS' : imports ? 'MIGRATION' : undefined;
  if (command === undefined || !isMaster) return { command, isActive: false, error: undefined };
  const reply = await send('CLUSTER', ...(exports ? ['GETSLOTMIGRATIONS'] : ['MIGRATION', 'STATUS', 'ALL']));
  const tasks = (Array.isArray(reply) ? reply : []).map(fieldsOf);
  const [latest] = tasks;
  const error = latest?.get('state') === 'failed' ? (latest.get('message') ?? latest.get('last_error')) : undefined;
  return {
    command,
    // Redis tries a failed import again and again, and lists it as failed in between.
    isActive: tasks.some((task) => !ENDED.test(task.get('state') ?? '')) || /migration_active_tasks:[1-9]/.test(state),
    error: error?.replace(/[\da-f]{40,}|[^ -~]/g, '').slice(0, MAX_ERROR),
  };
}
