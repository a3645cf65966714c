// The commands that Keelhook sends, answered in Redis's own format by the nodes of the model.
import { KeelhookError } from '#dist/kit/base/errors.js';
import { ReplyError } from '#dist/operators/redis/live/connection.js';
import { overlap, slotsText, union, without } from '#dist/operators/redis/sharding/slots.js';
import { isClusterOk, isFailing, meet, runBus } from './bus.js';
import { runMigrations } from './moves.js';
import {
  assign,
  blankFile,
  bumpEpoch,
  dropLink,
  follow,
  hostnameOf,
  isMaster,
  KEELHOOK,
  newId,
  nodeAt,
  nodesOf,
  promote,
  reaches,
  selfOf,
  setData,
  TIMEOUT_MS,
} from './node.js';

const SLOW_MOVE_MS = 3000;
const EMPTYING = ['FLUSHALL ASYNC', 'CLUSTER RESET'];

function refuse(reply) {
  throw new ReplyError('A command', reply);
}

export function nodesText(world, node) {
  const { id: own, table, open } = node.file;
  const marks = [...open].map(([slot, { direction, peerId }]) => ` [${slot}-${direction}-${peerId}]`).join('');
  const line = ([id, { ip, hostname = '', masterId, epoch, slots }]) => {
    const flags = `${id === own ? 'myself,' : ''}${masterId ? 'slave' : 'master'}${isFailing(world, node, id) ? ',fail?' : ''}${ip ? '' : ',noaddr'}`;
    const rest = `${node.lostAt.has(id) ? 'disconnected' : 'connected'} ${slotsText(slots).replaceAll(',', ' ')}`;
    return `${id} ${ip}:6379@16379,${hostname} ${flags} ${masterId ?? '-'} 0 0 ${epoch} ${rest}${id === own ? marks : ''}`;
  };
  return [...table].map(line).join('\n');
}

function infoText(world, node) {
  const { runId, replicationId, previousId, offset, data, source, heardAt, followsIp } = node;
  const silence = heardAt === undefined ? -1 : Math.floor((world.now - heardAt) / 1000);
  const link = source ? `up\nmaster_last_io_seconds_ago:${silence}` : `down\nmaster_link_down_since_seconds:${silence}`;
  const replicas = [...node.replicas].filter((replica) => reaches(world, node, replica));
  return [
    `run_id:${runId}\nloading:0\nmaster_replid:${replicationId}\nmaster_repl_offset:${offset}`,
    previousId ? `master_replid2:${previousId}\nsecond_repl_offset:1` : '',
    isMaster(node) ? '' : `master_host:${followsIp}\nmaster_port:6379\nmaster_link_status:${link}`,
    ...replicas.map(({ name }, index) => `slave${index}:ip=${hostnameOf(name)}`),
    data === 0n ? '' : 'db0:keys=1',
  ].join('\n');
}

function report({ hasReported, isLive, ids, disk: { note } }) {
  if (!hasReported) return ['keys', ''];
  const [id = '', ...ancestors] = isLive ? ids : (note?.ids ?? []);
  const at = isLive ? 0 : `${note?.offset ?? 0}:${Number(note?.hasKeys ?? 0)}`;
  return ['keys', `~at=${id}:${at} ~ancestors=${ancestors} ~live=${isLive ? 1 : ''}`];
}

const READS = {
  'ACL GETUSER': (_world, node, user) => (user === 'keelhook-report' ? report(node) : node.isStopping ? [] : null),
  'ACL LIST': (_world, { notes }) => (notes ? [`user keelhook-config ${notes.join(' ')}`] : []),
  INFO: infoText,
  'CONFIG GET': (_world, { name, isHeld, isSynced }) => [
    ...['replica-announce-ip', hostnameOf(name), 'min-replicas-to-write', isHeld ? 999 : 0],
    ...['cluster-replica-no-failover', isSynced ? 'no' : 'yes', 'cluster-node-timeout', TIMEOUT_MS],
  ],
  'CLUSTER NODES': nodesText,
  'CLUSTER INFO': (world, node) =>
    `cluster_state:${isClusterOk(world, node) ? 'ok' : 'fail'}\ncluster_current_epoch:${node.file.currentEpoch}`,
  'COMMAND INFO': (_world, { canMigrate }) => [canMigrate ? [] : null, null],
  'CLUSTER GETSLOTMIGRATIONS': (_world, { migration }) =>
    migration ? [['state', migration.state, 'message', 'lost']] : [],
  'FUNCTION LIST': () => [],
};

const ranges = (words) =>
  union(words.flatMap((word, index) => (index % 2 === 0 ? [[Number(word), Number(words[index + 1])]] : [])));
const assignedIn = ({ file }) => union(...[...file.table.values()].map(({ slots }) => slots));

const WRITES = {
  'ACL SETUSER'(_world, node, user, state, ...rules) {
    if (user.startsWith('keelhook-replica') && rules.length === 0) node.admitsReplicas = state === 'on';
    if (user === 'keelhook-config') node.notes = rules;
  },
  'CONFIG SET'(_world, node, ...words) {
    if (words.includes('min-replicas-to-write')) node.isHeld = words[1] !== '0';
    if (words.includes('cluster-replica-no-failover')) node.isSynced = false;
    if (words[0] === 'appendfsync') node.syncsEveryWrite = words[1] === 'always';
  },
  'CLIENT PAUSE': (world, node, milliseconds) =>
    (node.pausedUntil = Math.max(node.pausedUntil ?? 0, world.now + Number(milliseconds))),
  'CLIENT UNPAUSE': (_world, node) => (node.pausedUntil = undefined),
  'CLIENT KILL': (world, node) => [...node.replicas].forEach((replica) => dropLink(world, replica)),
  'FLUSHALL ASYNC': (world, node) => (isMaster(node) && !node.isHeld ? setData(world, node, 0n) : refuse('READONLY')),
  'CLUSTER MEET': meet,
  'CLUSTER BUMPEPOCH': (_world, node) => bumpEpoch(node),
  'CLUSTER SET-CONFIG-EPOCH'(_world, node, epoch) {
    if (node.file.table.size > 1 || selfOf(node).epoch !== 0) refuse('ERR it knows other nodes');
    node.file.currentEpoch = selfOf(node).epoch = Number(epoch);
  },
  'CLUSTER ADDSLOTSRANGE': (_world, node, ...words) =>
    overlap(ranges(words), assignedIn(node)) || !isMaster(node)
      ? refuse('ERR busy')
      : assign(node, node.file.id, ranges(words)),
  'CLUSTER DELSLOTSRANGE': (_world, node, ...words) =>
    without(ranges(words), assignedIn(node)).length > 0
      ? refuse('ERR unassigned')
      : assign(node, undefined, ranges(words)),
  'CLUSTER SETSLOT'(_world, node, slot, state, peerId) {
    if (state === 'NODE') assign(node, peerId, ranges([slot, slot]));
    else if (state === 'STABLE') node.file.open.delete(Number(slot));
    else node.file.open.set(Number(slot), { direction: state === 'migrating' ? '>' : '<', peerId });
  },
  'CLUSTER FAILOVER': (world, node) =>
    isMaster(node) ? refuse('ERR not a replica') : promote(world, node, 'Keelhook'),
  'CLUSTER REPLICATE'(world, node, id) {
    const isEmpty = !isMaster(node) || (node.data === 0n && selfOf(node).slots.length === 0);
    if (!isEmpty || !node.file.table.has(id) || node.file.table.get(id).masterId) refuse('ERR cannot replicate');
    follow(world, node, id);
  },
  'CLUSTER FORGET'(world, node, id) {
    if (id === selfOf(node).masterId || !node.file.table.delete(id)) refuse('ERR cannot forget');
    node.lostAt.delete(id);
    node.bannedUntil.set(id, world.now + 60_000);
    world.note('a node is forgotten');
  },
  'CLUSTER RESET'(world, node) {
    if (isMaster(node) && node.data !== 0n) refuse('ERR has keys');
    dropLink(world, node);
    node.file = node.disk.file = blankFile(world);
    Object.assign(selfOf(node), { ip: node.ip, hostname: hostnameOf(node.name) });
    Object.assign(node, { lostAt: new Map(), replicationId: newId(world) });
    setData(world, node, 0n);
    world.note('an outsider is reset');
  },
  'CLUSTER MIGRATESLOTS'(world, node, ...words) {
    const [targetId, slots] = [words.at(-1), ranges(words.slice(1, -2))];
    if (node.migration?.state === 'active' || without(slots, selfOf(node).slots).length > 0)
      refuse('ERR cannot migrate');
    node.migration = {
      state: 'active',
      endsAt: world.now + (world.state.moves++ % 2 === 0 ? SLOW_MOVE_MS : 0),
      slots,
      targetId,
      targetRun: nodesOf(world).find(({ file }) => file.id === targetId)?.runId,
    };
  },
};

const lost = () => new KeelhookError('ClusterUnavailable', 'the connection was lost');

/**
 * Nodes answer at different moments. A slow move ends just before its source is asked, and after all the others
 * were. Returns the tables that those gave.
 */
function tablesBeforeMove(world) {
  const source = nodesOf(world).find(({ migration }) => migration?.state === 'active' && migration.endsAt > world.now);
  if (source === undefined) return new Map();
  source.migration.endsAt = world.now;
  const others = nodesOf(world).filter((node) => node !== source);
  const tables = new Map(others.map((node) => [node, nodesText(world, node)]));
  world.note('a move ends between two answers');
  runMigrations(world);
  return tables;
}

/** A connection ends with its server, and carries nothing over a link that is cut. */
export function connect(call, ip) {
  const { world } = call;
  const node = nodeAt(world, ip);
  const ensureOpen = () => {
    if (node === undefined || world.state.nodes.get(node.name) !== node) throw lost();
    if (!reaches(world, node, { name: KEELHOOK }))
      throw new KeelhookError('DeadlineExceeded', 'no answer before the deadline');
  };
  ensureOpen();
  (call.checked ??= new Set()).add(ip);
  call.earlyTables ??= tablesBeforeMove(world);
  const earlyTable = call.earlyTables.get(node);
  call.earlyTables.delete(node);
  return (command, ...words) => {
    if (command === 'AUTH') return call.pass(() => (words[1] === node.login ? 'OK' : refuse('WRONGPASS')));
    const name = words.length > 0 ? `${command} ${words.shift()}` : command;
    if (name === 'CLUSTER NODES' && earlyTable) return call.pass(() => ensureOpen() ?? earlyTable);
    if (READS[name]) return call.pass(() => ensureOpen() ?? READS[name](world, node, ...words));
    if (name === 'CLUSTER MEET' && !call.checked.has(words[0]))
      world.fail('only an address that was just checked is met', words[0]);
    const sent = sendWrite(call, node, () => {
      ensureOpen();
      world.log(`${node.name}: ${name} ${words.join(' ')}`);
      WRITES[name](world, node, ...words);
      world.state.isBusBusy = true;
    });
    return EMPTYING.includes(name) ? whileEmptying(node, sent) : sent;
  };
}

/** No check can take back a command that has been sent, so from then on its keys no longer count as a copy. */
function whileEmptying(node, sent) {
  node.flushesSent = (node.flushesSent ?? 0) + 1;
  return sent.finally(() => node.flushesSent--);
}

/** Commands that are sent together arrive together, or not at all. The bus runs only after the last. */
function sendWrite(call, node, act) {
  if (call.batch?.node !== node) {
    const batch = (call.batch = { node, acts: [], errors: new Map() });
    batch.done = Promise.resolve().then(() => {
      call.batch = undefined;
      return call.write(() => {
        for (const one of batch.acts) {
          try {
            one();
          } catch (error) {
            batch.errors.set(one, error);
          }
        }
        runBus(call.world);
      });
    });
  }
  const { acts, errors, done } = call.batch;
  acts.push(act);
  return done.then(() => (errors.has(act) ? Promise.reject(errors.get(act)) : 'OK'));
}
