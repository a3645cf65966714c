// Cluster mode: slots, admission, children, previews and the cost of a sync. The simulation has its decisions.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { ObjectSet } from '#dist/kit/kube/objects.js';
import { nextMove } from '#dist/operators/redis/sharding/balance.js';
import { hungServers } from '#dist/operators/redis/sharding/hung.js';
import { parseNodes, readNode } from '#dist/operators/redis/sharding/live/replies.js';
import { isAhead } from '#dist/operators/redis/sharding/position.js';
import { nextStep } from '#dist/operators/redis/sharding/rollout.js';
import * as slots from '#dist/operators/redis/sharding/slots.js';
import { keelhook } from '#support/cli.js';
import { admit, NOW, stored, sync } from '#support/offline.js';
import { scratch } from '#support/paths.js';
import { backupOf, redisBackup } from '#support/redis/backups.js';
import { INTERNAL_PASSWORDS, redis, redisCluster } from '#support/redis/index.js';

const sharded = (servers, more, metadata) =>
  redisCluster({ mode: 'cluster', redis: { replicas: 6, replicationFactor: 1, ...servers }, ...more }, metadata);

t.test('sets of slots behave as sets', async (t) => {
  const numbers = fc.array(fc.oneof(fc.nat(20), fc.integer({ min: 16_370, max: 16_383 })), { maxLength: 30 });
  const setOf = (list) => slots.union(list.map((slot) => [slot, slot]));
  const property = fc.property(numbers, numbers, fc.nat(30), (a, b, count) => {
    const sorted = [...new Set(a)].sort((x, y) => x - y);
    const pairs = [
      [slots.without(setOf(a), setOf(b)), a.filter((slot) => !b.includes(slot))],
      [slots.common(setOf(a), setOf(b)), a.filter((slot) => b.includes(slot))],
      [slots.lowest(setOf(a), count), sorted.slice(0, count)],
      [slots.slotsIn(slots.slotsText(setOf(a))), a],
    ];
    return (
      slots.countOf(setOf(a)) === sorted.length &&
      pairs.every(([found, list]) => slots.slotsText(found) === slots.slotsText(setOf(list)))
    );
  });
  t.doesNotThrow(() => fc.assert(property));
  t.strictSame(slots.slotsIn('9-3,16384,x,5-6,7,,-1'), [[5, 7]], 'a status that a user has written names only slots');
});

t.test('the moves between any two sizes balance the shards, and move no slot twice', async (t) => {
  const size = fc.integer({ min: 3, max: 50 });
  const property = fc.property(size, size, (from, to) => {
    const shards = Array.from({ length: Math.max(from, to) }, (_, index) => ({
      index,
      slots: index < from ? slots.initialSlots(index, from) : [],
    }));
    const counts = () => shards.map((shard) => slots.countOf(shard.slots));
    let left = slots.slotsToMove(counts(), to);
    for (let move; (move = nextMove(shards, to)); left -= slots.countOf(move.slots)) {
      for (const shard of shards)
        shard.slots = (shard.index === move.to ? slots.union : slots.without)(shard.slots, move.slots);
    }
    const kept = counts().slice(0, to);
    return left === 0 && Math.max(...kept) - Math.min(...kept) <= 1 && kept.reduce((a, b) => a + b) === 16_384;
  });
  t.doesNotThrow(() => fc.assert(property, { numRuns: 40 }));
});

t.test('whose data is ahead', async (t) => {
  const at = (ids, offset) => ({ position: { ids: [...ids], offset }, keys: 1 });
  const [dump, empty] = [{ keys: 1 }, { keys: 0 }];
  for (const [a, b] of [
    [at('x', 2), at('x', 1)],
    [at('yx', 0), at('x', 9)],
    [{ ...at('x', 1), keys: 0 }, dump],
    [dump, empty],
  ])
    t.strictSame([isAhead(a, b), isAhead(b, a)], [true, false]);
  for (const [a, b] of [
    [at('x', 1), at('x', 1)],
    [at('yx', 1), at('zx', 9)],
    [at('xy', 1), at('yx', 9)],
    [dump, dump],
  ])
    t.strictSame([isAhead(a, b), isAhead(b, a)], [false, false]);
});

t.test('a node table, with IPv6, a handshake, a lost address and a half-moved slot', async (t) => {
  const [a, b, c, d] = [...'abcd'].map((letter) => letter.repeat(40));
  const { table, own, openSlots } =
    parseNodes(`${a} fd00::1:6379@16379,one.svc myself,master - 0 0 3 connected 0-9 12 [12->-${b}]
${b} :0@0,two.svc master,fail?,noaddr - 1 1 2 disconnected 10-11
${c} 10.0.0.3:6379@16379 handshake - 0 0 0 connected
${d} 10.0.0.4:6379@16379,,tls-port=0 slave,nofailover ${a} 0 0 3 connected
`);
  t.has(own, {
    id: a,
    ip: 'fd00::1',
    busPort: 16_379,
    hostname: 'one.svc',
    epoch: 3,
    slots: [
      [0, 9],
      [12, 12],
    ],
  });
  t.strictSame(openSlots, [{ slot: 12, direction: 'migrating', peerId: b }]);
  t.strictSame([...table.keys()], [a, b, d]);
  t.has(table.get(b), { ip: '', isFailing: true, isConnected: false });
  t.has(table.get(d), { hostname: '', masterId: a, isMaster: false, isFailing: false });
});

t.test('a server that lists itself as a master has two roles, unless it has just taken over', async (t) => {
  const hasTwoRoles = async (...infos) => {
    const replies = {
      ACL: () => ['keys', '~at=:0'],
      INFO: () => `loading:0\n${infos.shift()}`,
      CLUSTER: () => `${'a'.repeat(40)} 192.0.2.2:6379@20000 myself,master - 0 0 7 connected 0-9`,
    };
    return (await readNode(async (command) => replies[command]?.())).hasTwoRoles;
  };
  const follows = 'master_host:192.0.2.1';
  t.strictSame(
    [await hasTwoRoles(follows, follows), await hasTwoRoles(follows, ''), await hasTwoRoles('')],
    [true, false, false],
  );
});

t.test('a server with two roles is restarted, unless it may have the only copy and cannot save it', async (t) => {
  const isReplaced = (info, master) => {
    const server = { info: { id: 'b', hasTwoRoles: true, ...info } };
    const shard = { members: [server], nodes: [server] };
    const topology = { shape: { shards: 3 }, shards: [shard] };
    const masters = new Map(master ? [[shard, master]] : []);
    return nextStep({ topology, masters, outdated: [], hung: [] }).replace === server;
  };
  const [full, master] = [{ isVolumeFull: true }, { info: { id: 'a' } }];
  t.strictSame([isReplaced({}), isReplaced(full, master)], [true, true]);
  t.strictSame([isReplaced(full), isReplaced({ hasTwoRoles: false })], [false, false]);
});

t.test('a server counts as hung only after a minute in which nobody has heard from it', async (t) => {
  const ago = (seconds) => new Date(NOW - seconds * 1000).toISOString();
  const isHung = ({ server, entry, replicas = [], ready = false, started = 60, unhealthy = 60, isServing = true }) => {
    const containerStatuses = [{ name: 'redis', ready, state: { running: { startedAt: ago(started) } } }];
    const silent = {
      name: 'b',
      address: 'b.svc',
      pod: { status: { containerStatuses } },
      hasTimedOut: true,
      ...server,
    };
    const table = new Map([['id', { hostname: 'b.svc', isFailing: true, slots: [], ...entry }]]);
    const master = { name: 'a', info: { table, replicas } };
    const members = { b: { health: false, lastTransitionTime: ago(unhealthy) } };
    const masters = new Map(isServing ? [[{ members: [master, silent] }, master]] : []);
    return hungServers({ parent: { status: { redis: { members } } }, now: NOW }, masters).includes(silent);
  };
  t.ok(isHung({}));
  for (const [name, facts] of Object.entries({
    'whose shard has no master': { isServing: false },
    'that refuses connections, or is loading': { server: { hasTimedOut: false } },
    'that is being deleted': { server: { isLeaving: true } },
    'on a lost node': { ready: true },
    'that has just started': { started: 59 },
    'that was healthy a moment ago': { unhealthy: 59 },
    'that is still connected to its master': { replicas: ['b.svc'] },
    'that answers on the bus': { entry: { isFailing: false } },
    'that has slots': { entry: { slots: [[0, 9]] } },
  }))
    t.notOk(isHung(facts), `not one ${name}`);
});

t.test('admission', async (t) => {
  for (const replicas of [0, 6, 100])
    t.strictSame(
      await admit(redis, sharded({ replicas })).then(({ problems, warnings }) => [...problems, ...warnings]),
      [],
    );
  for (const [cluster, expected] of [
    [sharded({ replicas: 7 }), 'spec.redis.replicas: must be 0, or a multiple of 2 from 6'],
    [sharded({ replicas: 4 }), 'for at least 3 shards'],
    [sharded({}, {}, { name: 'a'.repeat(44) }), 'at most 43 characters in cluster mode'],
    [sharded({ config: { appendonly: false } }), 'which needs appendonly yes'],
    [sharded({ config: { 'min-replicas-to-write': 1 } }), 'Keelhook sets it'],
    [sharded({ config: { 'cluster-announce-ip': '192.0.2.1' } }), 'Keelhook sets it'],
    [sharded({ podOverrides: { metadata: { labels: { 'anywhy.github.io/shard': '1' } } } }), 'anywhy.github.io/shard'],
  ]) {
    t.match((await admit(redis, cluster)).problems.join(), expected);
  }
  for (const [cluster, expected] of [
    [sharded({ replicationFactor: undefined }), 'replicationFactor: is 0, so a shard is down'],
    [sharded({ stopWritesWhenIsolated: true }), 'stopWritesWhenIsolated: has no effect in cluster mode'],
    [sharded({}, { sentinel: { replicas: 3 } }), 'sentinel.replicas: has no effect in cluster mode'],
    [sharded({}, { services: [{ name: 'slave' }] }), 'has no effect in cluster mode'],
    [sharded({}, { services: [{ name: 'master', type: 'NodePort' }] }), 'must also reach each pod'],
  ]) {
    t.match(
      await admit(redis, cluster).then(({ problems, warnings }) => `${problems.length} ${warnings}`),
      new RegExp(`^0 .*${expected}`),
    );
  }
  t.match((await admit(redis, sharded(), { old: redisCluster({}) })).problems, ['spec.mode: cannot be changed']);
  const directives = await admit(
    redis,
    sharded({ config: { 'cluster-node-timeout': 5000, 'cluster-preferred-endpoint-type': 'ip' } }),
  );
  t.strictSame([...directives.problems, ...directives.warnings], []);
});

t.test('each shard has a StatefulSet and a budget, and keeps its servers apart', async (t) => {
  const { children, child } = await sync(redis, sharded());
  const names = (kind) => children.filter((one) => one.kind === kind).map(({ metadata }) => metadata.name);
  for (const kind of ['StatefulSet', 'PodDisruptionBudget'])
    t.strictSame(names(kind), ['demo-shard-0', 'demo-shard-1', 'demo-shard-2']);
  t.strictSame(names('Service'), ['demo-redis', 'demo-redis-peer']);
  const { selector, template } = child('StatefulSet', 'demo-shard-1').spec;
  t.strictSame(child('PodDisruptionBudget', 'demo-shard-1').spec.selector, selector);
  const terms = template.spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution.slice(0, 2);
  t.strictSame(
    terms.map(({ podAffinityTerm }) => podAffinityTerm),
    ['kubernetes.io/hostname', 'topology.kubernetes.io/zone'].map((topologyKey) => ({
      labelSelector: selector,
      topologyKey,
    })),
  );
  t.strictSame(
    [...new Set(children.map(({ metadata }) => metadata.labels['anywhy.github.io/cluster-mode']))],
    ['cluster'],
  );
});

t.test("the port of the bus is the cluster's own, in its pods and in its configuration", async (t) => {
  const portOf = async (metadata, name = metadata.name ?? 'demo') => {
    const { child } = await sync(redis, sharded({}, {}, metadata));
    const [{ ports }] = child('StatefulSet', `${name}-shard-2`).spec.template.spec.containers;
    const { containerPort } = ports.find((port) => port.name === 'cluster-bus');
    t.match(child('ConfigMap', `${name}-redis-conf`).data['redis.conf'], `\ncluster-port ${containerPort}\n`);
    return containerPort;
  };
  const ports = await Promise.all([{}, { namespace: 'other' }, { name: 'other' }].map((metadata) => portOf(metadata)));
  t.equal(new Set(ports).size, 3);
  t.ok(ports.every((port) => port >= 16_400 && port < 26_300));
  t.equal(await portOf({ uid: 'created-again' }), ports[0]);
});

t.test('a shard that the status gives slots to stays while nothing can be asked', async (t) => {
  const shards = [0, 1, 2, 3].map((index) => ({
    index,
    slots: slots.slotsText(slots.initialSlots(index, 4)),
    slotCount: 4096,
  }));
  const { child, status } = await sync(redis, {
    ...sharded(),
    status: { redis: {}, sentinel: {}, conditions: [], shards },
  });
  t.ok(child('StatefulSet', 'demo-shard-3'));
  t.has(status, { shards, slotsToMove: 4096, servedSlots: 0 });
});

t.test('diff says how many slots an edit moves, and which shards come and go', async (t) => {
  const directory = scratch(t);
  const [three, five] = [6, 10].map((replicas) => {
    writeFileSync(join(directory, `${replicas}.yaml`), JSON.stringify(sharded({ replicas })));
    return join(directory, `${replicas}.yaml`);
  });
  const [grown, shrunk] = await Promise.all([keelhook(['diff', three, five]), keelhook(['diff', five, three])]);
  t.match(grown.stdout + grown.stderr, 'goes from 3 shards to 5, which moves 6553 of the 16384 slots');
  t.match(shrunk.stdout + shrunk.stderr, 'goes from 5 shards to 3, which moves 6554 of the 16384 slots');
  t.match(grown.stdout, /^\s*\+ StatefulSet demo-shard-4/m);
  t.match(shrunk.stdout, /^\s*- StatefulSet demo-shard-4/m);
  for (const { stdout } of [grown, shrunk]) t.match(stdout, 'Restarts: nothing');
});

t.test('the calls to the API server do not grow with the number of pods', async (t) => {
  const callsWith = async (shards) => {
    const { object } = await admit(redis, sharded({ replicas: 2 * shards }));
    const parent = stored(object);
    const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [
      { apiVersion, kind, name, uid, controller: true },
    ];
    const sets = (await sync(redis, parent)).children
      .filter(({ kind }) => kind === 'StatefulSet')
      .map((set) => stored(set, { uid: set.metadata.name, ownerReferences: ownedBy(parent) }));
    const places = sets.flatMap((set) => [0, 1].map((ordinal) => [set, `${set.metadata.name}-${ordinal}`]));
    const pods = places.map(([set, name], index) => ({
      ...{ apiVersion: 'v1', kind: 'Pod', status: { podIP: `192.0.2.${index}` } },
      metadata: { name, uid: name, ownerReferences: ownedBy(set) },
    }));
    const claims = places.map(([, name]) => ({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', spec: { volumeName: name }, status: { phase: 'Bound' } },
      metadata: { name: `redis-${name}`, annotations: { 'anywhy.github.io/pod-name': name } },
    }));
    const counts = { calls: 0, dialled: 0 };
    const counted = (answer) => async (type) => ++counts.calls && answer(type);
    const live = {
      get: counted(() => undefined),
      list: counted(({ kind }) => (kind === 'Pod' ? pods : sets)),
      standIns: { redis: () => ++counts.dialled && (() => Promise.reject(new Error('no answer'))) },
    };
    const [children, related] = [
      [INTERNAL_PASSWORDS, ...sets],
      [...pods, ...claims],
    ].map((objects) => new ObjectSet(objects));
    parent.status = { observedGeneration: parent.metadata.generation };
    await redis.definition.observe({ parent, children, related, now: NOW }, live);
    return counts;
  };
  t.strictSame(
    [await callsWith(3), await callsWith(48)],
    [
      { calls: 5, dialled: 6 },
      { calls: 5, dialled: 96 },
    ],
  );
});

t.test('a backup is not taken across a move of slots', async (t) => {
  const shards = [0, 1, 2].map((index) => ({ index, slots: slots.slotsText(slots.initialSlots(index, 3)) }));
  const masters = ['demo-shard-0-1', 'demo-shard-1-0', 'demo-shard-2-0'];
  const members = Object.fromEntries(masters.map((name) => [name, { name, health: true, lastTransitionTime: '' }]));
  const { labels } = (await sync(redis, sharded())).child('StatefulSet', 'demo-shard-0').metadata;
  const pods = masters
    .toReversed()
    .map((name) => stored({ apiVersion: 'v1', kind: 'Pod', metadata: { name, labels }, spec: { containers: [] } }));
  const backUp = (status, more) => {
    const cluster = stored({ ...sharded(), status: { redis: { masters, members }, shards, ...more } });
    return sync(redisBackup, { ...backupOf({ claimName: 'dumps' }), status }, { related: [cluster, ...pods] });
  };
  const ready = ({ status }) => status.conditions.find(({ type }) => type === 'Ready').reason;
  t.equal(ready(await backUp(undefined, { move: {} })), 'SlotsMoving');
  const { status } = await backUp();
  const servers = (await backUp(status)).children.map(({ spec }) => spec.template.spec.initContainers[0].env[0].value);
  t.strictSame(
    servers.map((address) => address.split('.')[0]),
    masters,
    'dump k is of shard k',
  );
  t.equal(ready(await backUp(status, { move: {} })), 'SlotsMoved');
  t.equal(ready(await backUp(status, { shards: shards.toReversed() })), 'SlotsMoved');
});
