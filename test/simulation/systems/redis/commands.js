// The commands that Keelhook sends, answered in Redis's own format by the servers and sentinels of the model.
import { createHash } from 'node:crypto';
import { KeelhookError } from '#dist/kit/base/errors.js';
import { REPORT_USER } from '#dist/operators/redis/config/users.js';
import { ReplyError } from '#dist/operators/redis/live/connection.js';
import { dropClients } from './clients.js';
import { accepts, addressOf, KEELHOOK, nameAt, reach, secondsSince } from './network.js';
import { startFailover } from './replication.js';
import { forceFailover, hasQuorum, monitor, reset } from './sentinels.js';
import { dropLink, follow, goodReplicas, isLinkUp, isLoading, pause, promote } from './server.js';

const SERVER_PORT = 6379;
const inFull = (id = '') => id.padEnd(40, '0');
const statusOf = (isFailing) => (isFailing ? 'err' : 'ok');

function refuse(reply) {
  throw new ReplyError('A command', reply);
}

function roleLines(world, server) {
  const { isMaster, follows, link, linkDownAt } = server;
  if (isMaster) return 'role:master';
  const source = follows ? `${addressOf(follows)}\nmaster_port:${SERVER_PORT}` : '127.0.0.1\nmaster_port:0';
  const state = isLinkUp(world, server)
    ? `up\nmaster_last_io_seconds_ago:${secondsSince(world, link.heardAt)}`
    : `down\nmaster_link_down_since_seconds:${linkDownAt === undefined ? -1 : secondsSince(world, linkDownAt)}`;
  return `role:slave\nmaster_host:${source}\nmaster_link_status:${state}`;
}

export function infoOf(world, server) {
  const { replicas, failover, data } = server;
  const replicaLines = [...replicas].map(
    ([name, { ackedAt }], index) =>
      `slave${index}:ip=${addressOf(name)},state=online,lag=${secondsSince(world, ackedAt)}`,
  );
  return [
    `run_id:${server.runId}\nloading:${Number(isLoading(world, server))}\naof_enabled:${Number(server.hasLog)}`,
    `rdb_last_bgsave_status:${statusOf(server.isSaveFailing)}\naof_last_write_status:${statusOf(server.isLogFailing)}`,
    roleLines(world, server),
    `connected_slaves:${replicas.size}`,
    ...replicaLines,
    server.minReplicas > 0 ? `min_slaves_good_slaves:${goodReplicas(world, server)}` : '',
    `master_failover_state:${failover ? 'failover-in-progress' : 'no-failover'}`,
    `master_replid:${inFull(server.id)}\nmaster_replid2:${inFull(server.previousId)}`,
    `master_repl_offset:${server.offset}\nsecond_repl_offset:${(server.fork ?? -2) + 1}`,
    data.keys > 0 ? `db0:keys=${data.keys}` : '',
  ].join('\n');
}

function reportOf(_world, { report, settings }, user) {
  if (user !== REPORT_USER || report === undefined) return ['keys', ''];
  const { at, ancestors, fromLog, alone = '', isFull, discarded = '', idled } = report;
  const line = ancestors.map(({ id, end, isOpen }) => `${id}:${end}${isOpen ? '+' : ''}`).join();
  const log = fromLog ? `${fromLog.earlier}:${fromLog.role}` : '';
  const rest = `~alone=${alone} ~full=${isFull ? 1 : ''} ~discarded=${discarded} ~fence=${settings.isFenced}`;
  return ['keys', `~at=${at.id}:${at.offset} ~ancestors=${line} ~log=${log} ~idled=${idled} ${rest}`];
}

const SETTINGS = {
  'replica-priority': 'priority',
  'repl-ping-replica-period': 'pingSeconds',
  'min-replicas-to-write': 'minReplicas',
};
const FIXED_SETTINGS = { save: '300 10', 'stop-writes-on-bgsave-error': 'yes' };

function getConfig(_world, server, ...keys) {
  const reply = [];
  for (const key of keys) {
    const value =
      key === 'replica-announce-ip' ? addressOf(server.name) : (FIXED_SETTINGS[key] ?? server[SETTINGS[key]]);
    if (value !== undefined) reply.push(key, value);
  }
  return reply;
}

function setConfig(world, server, key, value) {
  if (!(key in SETTINGS)) world.fail('the model knows every command', `CONFIG SET ${key}`);
  server[SETTINGS[key]] = Number(value);
}

function replicaOf(world, server, host) {
  if (isLoading(world, server)) refuse('LOADING');
  if (server.failover !== undefined) refuse('ERR REPLICAOF not allowed while failing over');
  if (host === 'NO') promote(world, server, KEELHOOK);
  else follow(world, server, nameAt(host), KEELHOOK);
}

function flagsOf(role, { downAt, isConnected }) {
  return `${role}${downAt === undefined ? '' : ',s_down'}${isConnected ? '' : ',disconnected'}`;
}

function masterOf({ now }, { watch: { master, failover, epoch, peers, options } }) {
  const reply = ['ip', addressOf(master.name), 'runid', master.runId, 'config-epoch', epoch];
  reply.push('flags', flagsOf('master', master) + (failover ? ',failover_in_progress' : ''));
  reply.push('last-ok-ping-reply', now - master.okAt, 'num-other-sentinels', peers.size);
  if (failover?.isPromoted) reply.push('failover-state', 'reconf_slaves');
  for (const key in options) reply.push(key, options[key]);
  return reply;
}

function knownReplicas(_world, { watch }) {
  return [...watch.replicas.values()].map((known) => [
    ...[
      'ip',
      addressOf(known.name),
      'runid',
      known.runId,
      'flags',
      flagsOf(known.name === watch.failover?.promoted ? 'slave,promoted' : 'slave', known),
    ],
    ...['slave-priority', known.priority, 'slave-repl-offset', known.offset],
  ]);
}

const watched =
  (command) =>
  (world, sentinel, ...rest) =>
    sentinel.watch === undefined ? refuse('ERR No such master with that name') : command(world, sentinel, ...rest);

const ids = new Map();
function idOf(name) {
  if (!ids.has(name)) ids.set(name, createHash('sha1').update(`default/${name}`).digest('hex'));
  return ids.get(name);
}

/** Each gets the world, the process, and the words after the command's name. */
const READS = {
  AUTH: (_world, process, _user, password) => accepts(process, password) || refuse('WRONGPASS'),
  INFO: infoOf,
  'ACL GETUSER': reportOf,
  // The model has no users of the spec, and so none that Keelhook would manage.
  'ACL LIST': () => [],
  'CONFIG GET': getConfig,
  'SENTINEL MYID': (_world, { name }) => idOf(name),
  'SENTINEL MASTER': watched(masterOf),
  'SENTINEL REPLICAS': watched(knownReplicas),
  'SENTINEL CKQUORUM': watched((world, sentinel) => hasQuorum(world, sentinel) || refuse('NOQUORUM')),
};

const WRITES = {
  REPLICAOF: replicaOf,
  'FAILOVER TO': (world, master, host, _port, _timeout, milliseconds) =>
    startFailover(world, master, nameAt(host), Number(milliseconds), 'a handover') || refuse('ERR'),
  'CONFIG SET': setConfig,
  'CLIENT KILL': (world, server, _type, kind) => (kind === 'master' ? dropLink : dropClients)(world, server),
  'CLIENT PAUSE': (world, server, milliseconds) => pause(world, server, Number(milliseconds)),
  'CLIENT UNPAUSE': (_world, server) => (server.pausedUntil = 0),
  'SENTINEL MONITOR': (world, sentinel, _name, host, _port, quorum) => {
    if (sentinel.watch) refuse('ERR Duplicate master name');
    monitor(world, sentinel, nameAt(host), Number(quorum));
  },
  'SENTINEL REMOVE': (_world, sentinel) => (sentinel.watch = undefined),
  'SENTINEL SET': watched(({ state }, { watch }, _name, ...words) => {
    const valueOf = (key) => words[words.indexOf(key) + 1];
    for (const key of Object.keys(watch.options)) watch.options[key] = Number(valueOf(key));
    watch.login = state.loginsBySentinelPassword.get(valueOf('auth-pass'));
  }),
  'SENTINEL RESET': watched((world, sentinel) => {
    world.note('a sentinel is reset');
    reset(world, sentinel);
    sentinel.watch.peers.clear();
  }),
  'SENTINEL FAILOVER': watched((world, sentinel) => {
    const error = forceFailover(world, sentinel);
    if (error) refuse(error);
  }),
};

/** Reaches whichever process has the address now. The connection ends with that process. */
export function connect(call, host, port) {
  const { world } = call;
  const { servers, sentinels, neighbour } = world.state;
  const processes = port === SERVER_PORT ? servers : sentinels;
  const name = world.api.list('Pod').find(({ status }) => status?.podIP === host)?.metadata.name;
  const process = neighbour?.ip === host ? neighbour : processes.get(name);
  let kills = process?.kills;
  const ensureOpen = () => {
    if (
      !reach(world, KEELHOOK, process) ||
      kills !== process.kills ||
      (process !== neighbour && processes.get(name) !== process)
    ) {
      throw new KeelhookError('ClusterUnavailable', 'no connection');
    }
  };
  ensureOpen();
  world.state.observedAt = world.now;
  return (...words) => {
    const length = words[0] in READS || words[0] in WRITES ? 1 : 2;
    const command = length === 1 ? words[0] : `${words[0]} ${words[1]}`;
    const read = READS[command];
    const sentAt = world.now;
    const answer = () => {
      ensureOpen();
      // This command has no precondition, so one that is held up on its way is a fault like any other.
      if (command === 'SENTINEL FAILOVER' && world.now - sentAt >= 1000) world.state.isHarmed = true;
      if (read === undefined) world.log(`to ${name}: ${words.slice(0, 4).join(' ')}`);
      const reply = (read ?? WRITES[command])(world, process, ...words.slice(length));
      // A client does not kill itself.
      ({ kills } = process);
      return reply;
    };
    if (!(read || command in WRITES)) world.fail('the model knows every command', command);
    return read ? call.pass(answer) : call.write(answer);
  };
}
