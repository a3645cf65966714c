import { Registry } from 'prom-client';
import t from 'tap';
import { ParentGauges } from '#dist/server/parent-gauges.js';

function setUp() {
  const [registry, clock] = [new Registry(), { now: 0 }];
  const gauges = new ParentGauges(registry, () => clock.now);
  const sync = (name) => gauges.set('my-db', 'Db', { namespace: 'a', name }, [{ name: 'up', help: 'Up.', value: 1 }]);
  const parents = async () => (await registry.metrics()).match(/(?<=^keelhook_my_db_up.*parent=")[^"]+/gm) ?? [];
  return { clock, sync, parents };
}

t.test("a parent's series ends a minute after its last sync", async (t) => {
  const { clock, sync, parents } = setUp();
  for (const name of ['kept', 'gone']) sync(name);
  clock.now = 59_000;
  sync('kept');
  t.strictSame(await parents(), ['gone', 'kept']);
  clock.now = 60_000;
  t.strictSame(await parents(), ['kept']);
});

t.test('beyond 10,000 parents, those that were synced longest ago go', async (t) => {
  const { sync, parents } = setUp();
  for (let index = 0; index < 10_002; index++) sync(`p${index}`);
  const found = await parents();
  t.strictSame([found.length, found[0]], [10_000, 'p2']);
});
