import t from 'tap';
import { installationOf } from '#dist/kit/contract/operator.js';
import { errorResponse, fakeMember, response } from '#support/hazelcast/fake.js';
import { APPLIED, configOf, operatorOf, structure } from '#support/hazelcast/index.js';
import { clusterOf, objectsOf, runningWorld } from '#support/hazelcast/world.js';
import { admit, stored, sync } from '#support/offline.js';

const [ADD, UPDATE, INSPECT] = [0x1b0c00, 0x200400, 0x200300];
const HOSTS = ['127.0.0.1'];

const judge = (spec, old) => admit(operatorOf('Map'), structure('Map', spec), { old });
const index = (fields) => ({ indexes: [{ type: 'HASH', attributes: ['a'], ...fields }] });
const lru = (fields) => ({ eviction: { evictionPolicy: 'LRU', ...fields } });
const edited = (map, spec) => ({ ...map, spec: { ...map.spec, ...spec } });
const entryOf = async (map) => configOf((await runningWorld(HOSTS, { structures: [map] })).secret).map?.sample;

/** A member that has opened the map with one backup. `next` is one sync, in a cluster whose Secret follows the Map. */
async function setUp(t) {
  const state = { refusesAdd: false };
  const opened = { fixed: [Buffer.from(Int32Array.of(0, 1, 0).buffer)] };
  const answer = (type, id) =>
    type === ADD && state.refusesAdd
      ? errorResponse(id, [32, 'InvalidConfigurationException', 'Cannot add'])
      : response(type + 1, id, type === INSPECT ? opened : {});
  const member = await fakeMember(t, { answer });
  const next = async (map, change = () => {}) => {
    const world = await runningWorld(HOSTS, { structures: [map] });
    change(world);
    const related = objectsOf(world);
    const operator = operatorOf('Map', { clientPort: member.port });
    const { status, annotations } = await sync(operator, map, { related, cluster: clusterOf([map, ...related]) });
    const written = {
      ...stored(map, { annotations: annotations ?? map.metadata.annotations }),
      status: status ?? map.status,
    };
    return Object.assign(written, { sent: member.requests.splice(0) });
  };
  const succeeded = await next(await next(stored(structure('Map'))));
  return { state, next, succeeded };
}

t.test('each denial names its field and cause', async (t) => {
  for (const [spec, expected] of [
    [{ backupCount: 4, asyncBackupCount: 3 }, 'spec.asyncBackupCount: and backupCount must add up'],
    [{ timeToLiveSeconds: -1 }, 'spec.timeToLiveSeconds: must be 0 or more'],
    [lru({ maxSizePolicy: 'ENTRY_COUNT' }), 'spec.eviction.maxSizePolicy: ENTRY_COUNT is for a near cache'],
    [lru({ maxSizePolicy: 'FREE_HEAP_SIZE' }), 'spec.eviction.maxSize: must be above 0'],
    [lru({ maxSizePolicy: 'FREE_HEAP_PERCENTAGE', maxSize: 101 }), 'spec.eviction.maxSize: must be at most 100'],
    [
      { nearCache: { eviction: { maxSizePolicy: 'PER_NODE' } } },
      'spec.nearCache.eviction.maxSizePolicy: must be ENTRY',
    ],
    [index({ attributes: [] }), 'spec.indexes[0].attributes: '],
    [index({ attributes: ['a', 'this.a'] }), 'spec.indexes[0].attributes[1]: is listed twice'],
    [index({ attributes: ['a.'] }), 'spec.indexes[0].attributes[0]: must not end with a dot'],
    [index({ attributes: [' '] }), 'spec.indexes[0].attributes[0]: must not start or end with white space'],
    [index({ name: '${a}' }), 'spec.indexes[0].name: must not contain "${"'],
    [index({ type: 'BITMAP', attributes: ['a', 'b'] }), 'spec.indexes[0].attributes: must be one for a BITMAP'],
    [{ indexes: [...index().indexes, ...index().indexes] }, 'spec.indexes[1]: repeats an earlier index'],
  ]) {
    t.match((await judge(spec)).problems, [expected]);
  }
});

t.test('a setting that does nothing brings a warning, and is stored all the same', async (t) => {
  for (const [spec, expected] of [
    [{ eviction: { maxSize: 1000 } }, 'spec.eviction.maxSize: has no effect'],
    [lru(), 'spec.eviction.evictionPolicy: has no effect'],
    [lru({ maxSize: 10 }), 'spec.eviction.maxSize: may be exceeded'],
    [
      { ...lru({ maxSize: 9, maxSizePolicy: 'USED_HEAP_SIZE' }), inMemoryFormat: 'OBJECT' },
      'maxSizePolicy: has no effect',
    ],
    [index({ bitMapIndexOptions: { uniqueKey: 'id' } }), 'spec.indexes[0].bitMapIndexOptions: has no effect'],
  ]) {
    const { warnings, object } = await judge(spec);
    t.match(warnings, [expected]);
    t.ok(await entryOf({ ...stored(object), status: { state: 'Persisting' } }));
  }
});

t.test('what needs Enterprise or user code is reported, and neither sent nor stored', async (t) => {
  const { next } = await setUp(t);
  for (const [spec, field] of [
    [{ persistenceEnabled: true }, 'persistenceEnabled'],
    [{ inMemoryFormat: 'NATIVE' }, 'inMemoryFormat'],
    [{ nearCache: { inMemoryFormat: 'NATIVE' } }, 'nearCache.inMemoryFormat'],
    [{ eviction: { maxSizePolicy: 'USED_NATIVE_MEMORY_SIZE' } }, 'eviction.maxSizePolicy'],
    [{ mapStore: { className: 'Store' } }, 'mapStore'],
    [{ entryListeners: [{ className: 'Listener' }] }, 'entryListeners'],
    [{ attributes: [{ name: 'a', extractorClassName: 'Extractor' }] }, 'attributes'],
    [{ tieredStore: { diskDeviceName: 'disk' } }, 'tieredStore'],
    [{ merkleTree: { depth: 10 } }, 'merkleTree'],
    [{ userCodeNamespace: 'code' }, 'userCodeNamespace'],
  ]) {
    const { object, warnings } = await judge(spec);
    t.match(warnings, [`spec.${field}: is not supported`]);
    const after = await next(stored(object));
    t.match(after.status, { state: 'Failed', message: `spec.${field}` });
    t.strictSame([after.sent, await entryOf(after)], [[], undefined]);
  }
});

t.test('once the members have it, only expiry and eviction can change', async (t) => {
  const old = (spec) => ({ ...structure('Map', spec), status: { state: 'Success' } });
  const free = { timeToLiveSeconds: 1, maxIdleSeconds: 2, ...lru({ maxSize: 1000 }), indexes: [], name: '' };
  t.strictSame((await judge(free, old())).problems, []);
  const frozen = {
    ...{ name: 'b', hazelcastResourceName: 'b', backupCount: 2, asyncBackupCount: 1, inMemoryFormat: 'OBJECT' },
    ...{ persistenceEnabled: true, ...index(), nearCache: {}, eventJournal: {} },
  };
  for (const [key, value] of Object.entries(frozen)) {
    t.match((await judge({ [key]: value }, old())).problems, [`spec.${key}: cannot be updated`]);
    t.strictSame((await judge({ [key]: value }, structure('Map'))).problems, [], 'but before that it can');
  }
  for (const name of ['default', 'orders-*']) {
    t.match((await judge({ name, maxIdleSeconds: 1 }, old({ name }))).problems, [/maxIdleSeconds: .* many maps/]);
  }
});

t.test('an edit is sent to members that hold the first definition, and to each later one', async (t) => {
  const { state, next, succeeded } = await setUp(t);
  t.strictSame([succeeded.status.state, (await next(succeeded)).sent], ['Success', []]);
  state.refusesAdd = true;
  const after = await next(edited(succeeded, { timeToLiveSeconds: 60 }));
  t.strictSame([after.status.state, after.sent], ['Success', [ADD, UPDATE, INSPECT]]);
  t.match(after.metadata.annotations[APPLIED], '"timeToLiveSeconds":60');
  t.strictSame((await next(after)).sent, []);
  const restart = ({ pods }) => (pods[0].status.containerStatuses = [{ name: 'hazelcast', restartCount: 1 }]);
  t.strictSame((await next(after, restart)).sent, [ADD, UPDATE, INSPECT]);
  t.strictSame((await next(succeeded, restart)).sent, [], 'which a Map that was never edited does not need');
  t.match((await next(stored(structure('Map')))).status, { state: 'Failed', message: 'Cannot add' }, 'nor may it');
});

t.test('an edit is not taken for done when the annotation was lost, or when it is undone midway', async (t) => {
  const { state, next, succeeded } = await setUp(t);
  state.refusesAdd = true;
  const edit = edited(stored(succeeded, { annotations: {} }), { maxIdleSeconds: 60 });
  const waiting = await next(edit, ({ parent }) => (parent.status.phase = 'Pending'));
  t.has(waiting, { status: { state: 'Persisting' }, sent: { length: 0 } });
  t.has(await entryOf(waiting), { 'max-idle-seconds': 60 }, 'members that start meanwhile read it');
  const undone = await next(edited(waiting, { maxIdleSeconds: 0 }));
  t.strictSame([undone.status.state, undone.sent], ['Success', [ADD, UPDATE, INSPECT]]);
});

t.test('an edit that cannot be applied leaves the definition in the Secret', async (t) => {
  const { next, succeeded } = await setUp(t);
  for (const spec of [
    { mapStore: { className: 'Store' } },
    { eviction: { maxSizePolicy: 'FREE_NATIVE_MEMORY_SIZE' } },
  ]) {
    const failed = await next(edited(succeeded, spec));
    t.equal(failed.status.state, 'Failed');
    for (const map of [edited(succeeded, spec), failed]) t.strictSame(await entryOf(map), await entryOf(succeeded));
    t.equal((await next({ ...failed, spec: succeeded.spec })).status.state, 'Success');
  }
});

t.test('a member that opened the map with other settings keeps it from Success', async (t) => {
  const { next } = await setUp(t);
  const { status } = await next(await next(stored(structure('Map', { backupCount: 2, inMemoryFormat: 'OBJECT' }))));
  t.match(status, { state: 'Persisting', message: /restart: hz-0 \(backupCount, inMemoryFormat\)$/ });
});

t.test("beside the vendor's operator, Maps are left to it", async (t) => {
  const nothing = { crd: false, controller: false, mutate: [], validate: [] };
  const { crd, controller, mutate, validate } = installationOf(operatorOf('Map', { mode: 'vendor' }));
  t.strictSame({ crd, controller, mutate, validate }, nothing);
});
