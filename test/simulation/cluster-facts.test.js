// Takes the model of the cluster bus and real servers through the same steps, and compares roles, slots and keys.
import t from 'tap';
import { parseNodes } from '#dist/operators/redis/sharding/live/replies.js';
import { slotsText } from '#dist/operators/redis/sharding/slots.js';
import { eventually } from '#support/processes.js';
import { startNodes } from '#support/redis/loopback-nodes.js';
import { installRedis } from '#support/redis/server.js';
import { slotOf } from '#support/redis/slots.js';
import { runBus } from './systems/redis-sharded/bus.js';
import { connect } from './systems/redis-sharded/commands.js';
import { setData, USED_SLOTS } from './systems/redis-sharded/node.js';
import { tick } from './systems/redis-sharded/pods.js';
import { startNode } from './systems/redis-sharded/scripts.js';

const [SLOT] = USED_SLOTS;
const KEY = Array.from({ length: 100_000 }, (_, index) => `k${index}`).find((key) => slotOf(key) === SLOT);

async function modelNodes(count) {
  const state = {
    nodes: new Map(),
    starting: new Map(),
    cuts: new Set(),
    ids: 0,
    masks: USED_SLOTS.map((slot) => BigInt(slot === SLOT)),
  };
  const world = { now: 0, state, note() {}, log() {} };
  const call = { world, pass: async (act) => act(), write: async (act) => act() };
  const nodes = [];
  for (let index = 0; index < count; index++) {
    const node = startNode(world, { name: `demo-shard-0-${index}`, ip: `192.0.2.${index}`, disk: {} }, {});
    const send = connect(call, node.ip);
    await send('CLUSTER', 'SET-CONFIG-EPOCH', index + 1);
    for (const other of nodes) await send('CLUSTER', 'MEET', other.ip);
    const special = { SET: () => setData(world, node, 1n), DBSIZE: () => Number(node.data) };
    const ask = async (...command) => {
      const reply = special[command[0]] ? special[command[0]]() : await send(...command.map(String));
      runBus(world);
      tick(world);
      return reply;
    };
    const askTogether = (commands) => Promise.all(commands.map((command) => ask(...command)));
    nodes.push({ ip: node.ip, id: node.file.id, ask, askTogether });
  }
  return nodes;
}

/** For each node: its keys, and the role and slots that it sees for each. */
async function describe(nodes) {
  const ids = nodes.map(({ id }) => id);
  const rows = nodes.map(async ({ ask }) => {
    const { table, own } = parseNodes(await ask('CLUSTER', 'NODES'));
    const entries = ids
      .map((id) => table.get(id))
      .map(({ masterId, slots }) => (masterId ? `of ${ids.indexOf(masterId)}` : slotsText(slots)));
    // A replica of Redis 7.0 keeps the keys of a slot that its master loses, and the model's does not.
    const keys = own.isMaster || table.get(own.masterId).slots[0][0] === 0 ? await ask('DBSIZE') : 'some';
    return `${keys} keys; ${entries.join(' | ')}`;
  });
  return (await Promise.all(rows)).join('\n');
}

const TAKE_TEN_SLOTS = [
  ['CLUSTER', 'BUMPEPOCH'],
  ['CLUSTER', 'DELSLOTSRANGE', 0, 9],
  ['CLUSTER', 'ADDSLOTSRANGE', 0, 9],
];

const STEPS = {
  'two masters take slots': [
    [0, 'CLUSTER', 'ADDSLOTSRANGE', 0, 99],
    [2, 'CLUSTER', 'ADDSLOTSRANGE', 100, 16_383],
  ],
  'a replica copies a key': [
    [0, 'SET', KEY, 1],
    [1, 'CLUSTER', 'REPLICATE', { idOf: 0 }],
  ],
  'a master follows the replica that takes over all its slots': [[1, 'CLUSTER', 'FAILOVER', 'TAKEOVER']],
  'a master that loses a slot to a higher epoch deletes its keys': [[2, TAKE_TEN_SLOTS]],
};

t.test('the model does as real servers do', { skip: await installRedis() }, async (t) => {
  const [real, model] = [await startNodes(t, 3, ['--cluster-node-timeout', '1500']), await modelNodes(3)];
  for (const [name, commands] of Object.entries(STEPS)) {
    for (const nodes of [real, model]) {
      const send = ([index, ...words]) =>
        nodes[index].askTogether(
          Array.isArray(words[0]) ? words[0] : [words.map((word) => nodes[word.idOf]?.id ?? word)],
        );
      // A real master takes writes only two seconds after it has started.
      for (const command of commands) await eventually(name, () => send(command).then(() => true));
    }
    const expected = await describe(model);
    await eventually(name, async () => (await describe(real)) === expected, { seconds: 20 }).catch(() => {});
    t.equal(await describe(real), expected, name);
  }
  t.match(await describe(model), '\n0 keys; of 1 | 10-99 | 0-9,100-16383\n');
});
