// The same steps on real servers and on the model's, which must then say the same of their ids, offsets and keys.
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { scratch } from '#support/paths.js';
import { eventually, freePorts, start } from '#support/processes.js';
import { lacks } from '#support/programs.js';
import { SERVER_BINARY, withRedis } from '#support/redis/server.js';
import { infoOf } from './systems/redis/commands.js';
import { newLedger, nextWrite } from './systems/redis/ledger.js';
import { replicate } from './systems/redis/replication.js';
import { follow, killServer, promote, save, startServer, write } from './systems/redis/server.js';

const STEPS = [
  ['boot', 'a'],
  ['promote', 'a'],
  ['write', 'a', 'a master with no backlog counts no offset'],
  ['save', 'a'],
  ['boot', 'a', 'and its dump has no id'],
  ['promote', 'a', 'a promotion keeps the id before'],
  ['boot', 'b'],
  ['followA', 'b', 'the first backlog brings a new id, and a full copy'],
  ['write', 'a', 'now a write moves the offset'],
  ['save', 'a'],
  ['boot', 'b', 'a full copy leaves a dump, with its id and offset'],
  ['followA', 'b', 'from which a replica resumes'],
  ['promote', 'b', 'a successor remembers where it forked'],
  ['write', 'b'],
  ['followB', 'a', 'a master with no tail resumes from its successor'],
  ['promote', 'a'],
  ['write', 'b'],
  ['followA', 'b', 'one with a tail loses it to a full copy'],
  // Or it would reconnect to the restarted server at a moment of its own choosing.
  ['promote', 'b'],
  ['save', 'a'],
  ['boot', 'a', 'a dump has one id, and not the one before'],
  ['promote', 'a'],
  ['write', 'a', 'a server that is promoted from a dump has no backlog'],
  ['bootWithLog', 'c'],
  ['promote', 'c'],
  ['followC', 'b'],
  ['write', 'c'],
  ['bootWithLog', 'c', 'a log has the keys, but no id or offset'],
];

const fieldsIn = (info) => Object.fromEntries(info.split(/\r?\n/).map((line) => line.split(':')));

/** Ids and offsets are numbered as they first appear, since only their equality can be compared. */
function describer() {
  const seen = { ids: ['0'.repeat(40)], offsets: [-2, 0] };
  const numberOf = (list, value) => (list.includes(value) ? list.indexOf(value) : list.push(value) - 1);
  return (fields) => ({
    role: fields.role,
    id: numberOf(seen.ids, fields.master_replid),
    previousId: numberOf(seen.ids, fields.master_replid2),
    offset: numberOf(seen.offsets, Number(fields.master_repl_offset)),
    fork: numberOf(seen.offsets, fields.second_repl_offset - 1),
    keys: Number(/keys=(\d+)/.exec(fields.db0)?.[1] ?? 0),
  });
}

function modelServers() {
  const state = { servers: new Map(), sentinels: new Map(), disks: new Map(), cuts: new Map(), ledger: newLedger() };
  const ignore = () => {};
  const world = {
    now: 0,
    state: { ...state, ids: 0, terms: 0, loadSeconds: 0 },
    log: ignore,
    note: ignore,
    fail: ignore,
  };
  const { servers, disks } = state;
  return {
    boot(name, wantsLog) {
      if (servers.has(name)) killServer(world, servers.get(name));
      disks.set(name, disks.get(name) ?? {});
      startServer(world, name, disks.get(name), { bootsParked: true, wantsLog, pingSeconds: 3600 });
    },
    promote: (name) => promote(world, servers.get(name)),
    follow: (name, master) => follow(world, servers.get(name), master),
    write: (name) => write(servers.get(name), nextWrite(state.ledger)),
    save: (name) => save(world, servers.get(name)),
    info(name) {
      for (let seconds = 0; seconds < 3; seconds++, world.now += 1000) replicate(world);
      return fieldsIn(infoOf(world, servers.get(name)));
    },
  };
}

async function realServers(t) {
  const running = new Map();
  t.teardown(() => Promise.all([...running.values()].map((server) => server.stop())));
  const root = scratch(t);
  const program = join(root, 'redis-server');
  symlinkSync(SERVER_BINARY, program);
  const [a, b, c] = await freePorts(3);
  const ports = { a, b, c };
  const send = (name, ...command) => withRedis({ host: '127.0.0.1', port: ports[name] }, (ask) => ask(...command));
  const info = async (name) => fieldsIn(await send(name, 'INFO'));
  let keys = 0;
  return {
    info,
    async boot(name, wantsLog) {
      running.get(name)?.signal('SIGKILL');
      await running.get(name)?.exited;
      mkdirSync(join(root, name), { recursive: true });
      const config = {
        ...{ bind: '127.0.0.1', port: ports[name], dir: join(root, name), save: '', replicaof: '127.0.0.1 0' },
        ...{ appendonly: wantsLog ? 'yes' : 'no', 'repl-diskless-sync-delay': 0, 'repl-ping-replica-period': 3600 },
      };
      const args = Object.entries(config).flatMap(([key, value]) => [`--${key}`, ...String(value).split(' ')]);
      running.set(name, start(program, args));
      await eventually(`${name} to load`, async () => (await info(name)).loading === '0');
    },
    promote: (name) => send(name, 'REPLICAOF', 'NO', 'ONE'),
    async follow(name, master) {
      await send(name, 'REPLICAOF', '127.0.0.1', ports[master]);
      await eventually(`${name} to replicate`, async () => {
        const own = await info(name);
        return own.master_link_status === 'up' && own.master_repl_offset === (await info(master)).master_repl_offset;
      });
    },
    async write(name) {
      await send(name, 'SET', `key-${++keys}`, 'x');
      const own = await info(name);
      if (own.connected_slaves === '0') return;
      await eventually('an acknowledgement', async () =>
        (await info(name)).slave0.includes(`offset=${own.master_repl_offset},`),
      );
    },
    save: (name) => send(name, 'SAVE'),
  };
}

function perform(servers, action, name) {
  if (action.startsWith('boot')) return servers.boot(name, action === 'bootWithLog');
  return action.startsWith('follow') ? servers.follow(name, action.at(-1).toLowerCase()) : servers[action](name);
}

t.test('the model replicates as Redis does', { skip: await lacks(SERVER_BINARY) }, async (t) => {
  const [real, model] = [await realServers(t), modelServers()];
  const [describeReal, describeModel] = [describer(), describer()];
  for (const [action, name, fact = `${action} ${name}`] of STEPS) {
    for (const servers of [real, model]) await perform(servers, action, name);
    const fields = await real.info(name);
    if (!fields.redis_version.startsWith('7.0.')) return t.skip(`the model is of 7.0, not ${fields.redis_version}`);
    t.strictSame(describeModel(model.info(name)), describeReal(fields), fact);
  }
});
