// The script of the Job that moves slots, on real servers.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { MOVE_SCRIPT } from '#dist/operators/redis/sharding/scripts/move.js';
import { scratch } from '#support/paths.js';
import { eventually, run } from '#support/processes.js';
import { startNodes } from '#support/redis/loopback-nodes.js';
import { installRedis } from '#support/redis/server.js';
import { slotOf } from '#support/redis/slots.js';

const PASSWORD = 'markerofthepassword';
const SLOT = slotOf('tag');
const ODD_KEYS = ['a b', '"', "'", '\\', '\n', '\r\nflushall', '$(id)', '%s', '\0', 'é', '1) "x"', '(empty array)', ''];

t.test('the Job', { skip: await installRedis() }, async (t) => {
  const [source, target] = await startNodes(t, 2, ['--user', 'keelhook-mover', 'on', `>${PASSWORD}`, '~*', '+@all']);
  await source.ask('CLUSTER', 'ADDSLOTSRANGE', 1, 16_383);
  await target.ask('CLUSTER', 'ADDSLOTS', 0);
  for (const { ask } of [source, target])
    await eventually('the slots', async () => /state:ok[^]*assigned:16384/.test(await ask('CLUSTER', 'INFO')));
  const report = join(scratch(t), 'report');
  // Pods have one port and an IP each, and these servers the reverse.
  const script = MOVE_SCRIPT.replace('/dev/termination-log', report)
    .replace('-h "$1"', '-p "$1"')
    .replace('ENVIRON["TARGET"], ENVIRON["PORT"]', '"127.0.0.1", ENVIRON["TARGET"]');
  const move = (slots, changes, text = script) => {
    const ends = { SOURCE: source.port, SOURCE_ID: source.id, TARGET: target.port, TARGET_ID: target.id };
    const env = {
      ...ends,
      SLOTS: slots,
      REPLICAS: 0,
      LOGIN: '--user keelhook-mover',
      REDISCLI_AUTH: PASSWORD,
      ...changes,
    };
    return run('/bin/sh', ['-c', text], { env });
  };
  const keys = [...ODD_KEYS, ...Array(250).keys()].map((key) => `{tag}${key}`);
  await source.ask('MSET', ...keys.flatMap((key) => [key, `new ${key}`]));

  await t.test('leaves everything as it is if the target is another node, or lacks a replica', async (t) => {
    t.match(await move(SLOT, { TARGET_ID: source.id }), { code: 1, stdout: 'the target has changed' });
    t.match(await move(SLOT, { REPLICAS: 1 }), { code: 1, stdout: 'a replica of the target is not replicating' });
    t.notMatch(await target.ask('CLUSTER', 'NODES'), '[');
  });

  await t.test('moves nothing to a lone target that could lose it in a crash', async (t) => {
    t.match(await move(SLOT), { code: 1, stdout: 'the target has no replica and does not sync every write' });
    t.equal(await source.ask('DBSIZE'), keys.length);
  });
  await target.ask('CONFIG', 'SET', 'appendfsync', 'always');

  await t.test('says why a target refuses keys, and names no key or password', async (t) => {
    await target.ask('CONFIG', 'SET', 'maxmemory', 1);
    const { code, stdout, stderr } = await move(SLOT);
    await target.ask('CONFIG', 'SET', 'maxmemory', 0);
    t.equal(code, 1);
    t.match(readFileSync(report, 'utf8'), /^detail=MIGRATE failed on \d+: OOM\n$/);
    t.notMatch(stdout + stderr, /tag|marker/);
    t.equal(await source.ask('DBSIZE'), keys.length);
  });

  await t.test('sends no MIGRATE after one that has failed, since each can block the source', async (t) => {
    const others = Array.from({ length: 20_000 }, (_, index) => `other${index}`).filter(
      (key) => slotOf(key) >= 100 && slotOf(key) < 120,
    );
    t.ok(new Set(others.map(slotOf)).size > 5, 'several slots have keys');
    for (const key of others) await source.ask('SET', key, key);
    await source.ask('CONFIG', 'RESETSTAT');
    await target.ask('CONFIG', 'SET', 'maxmemory', 1);
    t.match(await move('100-119'), { code: 1 });
    await target.ask('CONFIG', 'SET', 'maxmemory', 0);
    t.match(await source.ask('INFO', 'commandstats'), 'cmdstat_migrate:calls=1,');
    for (const key of others) await source.ask('DEL', key);
  });

  await t.test('fails when the client ends without a word', async (t) => {
    const silent = script.replace('"$cli" -p', 'true').replace('  check_target\n', '');
    t.match(await move(SLOT, {}, silent), { code: 1, stdout: /importing failed on \d+: no answer/ });
  });

  await t.test("finishes a half-moved slot whose marks were lost, and the source's copy of a key wins", async (t) => {
    await source.ask('MIGRATE', '127.0.0.1', target.port, '', 0, 1000, 'KEYS', ...keys.slice(-2));
    for (const { ask } of [source, target]) await ask('CLUSTER', 'SETSLOT', SLOT, 'STABLE');
    await source.ask('SET', keys.at(-1), 'newer');
    t.match(await move(`7,${SLOT - 70}-${SLOT + 1}`), { code: 0 });
    t.strictSame(await target.ask('MGET', ...keys), [...keys.slice(0, -1).map((key) => `new ${key}`), 'newer']);
    t.equal(await source.ask('DBSIZE'), 0);
    t.match(await source.ask('CLUSTER', 'NODES'), ` 0 7 ${SLOT - 70}-${SLOT + 1}\n`);
  });
});
