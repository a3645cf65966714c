import assert from 'node:assert/strict';
import fc from 'fast-check';
import { operators as bundled } from 'keelhook';
import { createHandler } from 'keelhook/server';
import t from 'tap';
import { runHook } from '#dist/hooks/pipeline.js';
import { parseHookRequest } from '#dist/hooks/request.js';
import { SyncCache } from '#dist/hooks/sync-cache.js';
import { fromJson, toJson } from '#dist/kit/base/exact-json.js';
import { cacheable, defineOperator, emitEvent, problem, replacedAt } from '#dist/kit/index.js';
import { healthyCluster } from '#dist/model/controllers.js';
import { requestIn, settle } from '#dist/model/settle.js';
import { operators } from '#dist/operators/index.js';
import { SEED } from '#support/inputs/arbitraries.js';
import { generationOf } from '#support/inputs/generators.js';
import { admit, hookBody, NOW, stored } from '#support/offline.js';
import { configMap, defineWidget, recordingCluster, widget } from '#support/widget.js';
import { examples, syncBody } from '../../bench/lib/worlds.js';

const RUNS = Number(process.env.KEELHOOK_TEST_RUNS ?? 100);
const ours = operators.filter(({ isCacheable }) => isCacheable);

/** All that a caller, the log and the API server see of one sync. */
async function call(operator, { body, seconds = 0, observed, isStale = false }, cache) {
  const bytes = Buffer.from(toJson(body));
  const request = parseHookRequest(operator, fromJson(bytes.toString()));
  const cluster = recordingCluster(isStale ? [] : [body.parent]);
  const now = new Date(NOW.getTime() + seconds * 1000);
  const callCache = cache?.forCall(operator, request, bytes);
  const { reply, json, isCached, ...details } = await runHook({
    ...{ operator, hook: 'sync', request, now, cluster, observed, cache: callCache },
  }).catch(({ code, message }) => ({ code, message }));
  const seen = { text: json ?? toJson(reply), reply: toJson(reply), details, calls: toJson(cluster.calls) };
  return { seen, isCached: isCached === true, isKnownValid: callCache?.isKnownValid === true };
}

/** Each history is answered with one cache and with none. `vary` changes one thing about a call, or nothing. */
async function compare(t, operator, first, vary, numRuns) {
  const counts = { replies: 0, verdicts: 0, misses: 0 };
  const history = fc.tuple(first, fc.array(vary, { minLength: 6, maxLength: 12 }));
  const property = fc.asyncProperty(history, async ([start, changes]) => {
    const cache = new SyncCache();
    let input = start;
    for (const change of [{}, ...changes]) {
      input = { ...input, ...change };
      const asked = { ...input, body: input.bodyOf(input) };
      const { seen, isCached, isKnownValid } = await call(operator, asked, cache);
      assert.deepEqual(seen, (await call(operator, asked)).seen);
      counts[isCached ? 'replies' : isKnownValid ? 'verdicts' : 'misses']++;
    }
  });
  await t.resolves(fc.assert(property, { seed: SEED, numRuns }));
  for (const [what, count] of Object.entries(counts)) t.ok(count > 0, `${count} ${what}`);
}

const oneOf = (fields) =>
  fc.oneof(fc.constant({}), ...Object.entries(fields).map(([key, values]) => fc.record({ [key]: values })));

/** Its rules and its plan depend on everything that they can. */
const sensitive = cacheable(
  defineWidget({
    *validate({ metadata, spec, status }) {
      if (spec.size === 9 || metadata.labels.state === 'bad' || status.note === 'bad')
        yield problem(['spec'], 'is bad');
    },
    plan({ parent: { spec }, children, related, observed, now }) {
      const time = { 2: () => now.getTime(), 3: () => now, 4: () => new Date(now).getSeconds() }[spec.size]?.();
      const seen = [spec, [...(observed ?? [])], children.all(), related.all()];
      return {
        children: [{ ...configMap('w'), data: { seen: toJson(seen), time: toJson(time) } }],
        status: { note: 'same' },
        effects: spec.size === 5 ? [emitEvent('Normal', 'Synced', 'Again')] : [],
        decision: `size ${spec.size}`,
      };
    },
  }),
);

function widgetBody({ size = 1, uid = 'a', state = 'good', note = 'same', child = 'w', other = 'x', options }) {
  const parent = widget({ size, options }, { uid, labels: { state } }, { note, conditions: [], observedGeneration: 1 });
  return hookBody(sensitive, parent, { children: [stored(configMap(child))], related: [stored(configMap(other))] });
}

t.test('no reply depends on the cache, whatever a kind reads', async (t) => {
  const size = fc.constantFrom(1, 1, 2, 3, 4, 5, 9, 'wrong');
  const vary = oneOf({
    size,
    uid: fc.constantFrom('a', 'b'),
    state: fc.constantFrom('good', 'bad'),
    note: fc.constantFrom('same', 'other', 'bad'),
    child: fc.constantFrom('w', 'v'),
    other: fc.constantFrom('x', 'y'),
    observed: fc.constantFrom(undefined, new Map([['é😀', 1]]), new Map([['é😀', 2]])),
    seconds: fc.nat(59),
    isStale: fc.boolean(),
  });
  await compare(t, sensitive, fc.record({ size, bodyOf: fc.constant(widgetBody) }), vary, RUNS * 2);
});

const notReady = (pod) => ({
  ...pod,
  status: { ...pod.status, conditions: [{ type: 'Ready', status: 'False', lastTransitionTime: NOW.toISOString() }] },
});
const stuck = (step) => {
  const world = healthyCluster(step);
  return { ...world, others: world.others.map((other) => (other.kind === 'Pod' ? notReady(other) : other)) };
};

/** The requests while each example is created, and while a restart of its pods gets stuck. */
async function requestsOf(operator) {
  const { examples: manifests, others } = await generationOf(operator);
  const [all, settled] = [[], []];
  const run = async (start, cluster) => {
    const react = (step) => {
      const world = cluster(step);
      const related = requestIn(operator, world).related.all();
      all.push(hookBody(operator, world.parent, { children: world.children, related }));
      return world;
    };
    const world = await settle(operator, start, { react, from: NOW, secondsApart: 0, mostSyncs: 100 });
    settled.push(all.at(-1));
    return world;
  };
  for (const example of manifests.slice(0, 3)) {
    const parent = stored((await admit(operator, example, { others })).object);
    const world = await run({ parent, children: [], others: others.map((other) => stored(other)) }, healthyCluster);
    const podOverrides = { metadata: { annotations: { restarted: 'yes' } } };
    const path = Object.values(operator.definition.podRoles(world.parent)).findLast(Boolean);
    await run({ ...world, parent: replacedAt(world.parent, path, podOverrides) }, stuck);
  }
  return fc.oneof(fc.constantFrom(...settled), fc.constantFrom(...all));
}

for (const operator of ours) {
  t.test(`no reply for a ${operator.type.kind} depends on the cache`, async (t) => {
    const requests = await requestsOf(operator);
    const vary = oneOf({ request: requests, seconds: fc.constantFrom(0, 400, 700, 1e8) });
    const first = fc.record({ request: requests, bodyOf: fc.constant(({ request }) => request) });
    await compare(
      t,
      { ...operator, definition: { ...operator.definition, observe: undefined } },
      first,
      vary,
      Math.ceil(RUNS / 8),
    );
  });
}

t.test('a reply is not kept while a child is pending, since the API server may yet refuse it', async (t) => {
  const operator = { ...sensitive, definition: { ...sensitive.definition, kstatus: { stalled: [] } } };
  const cache = new SyncCache();
  const body = widgetBody({});
  body.parent.status = fromJson((await call(operator, { body })).seen.text).status;
  t.strictSame(fromJson((await call(operator, { body }, cache)).seen.calls), [], 'the status stays');
  t.equal((await call(operator, { body }, cache)).isCached, false);
});

t.test('the cache keeps to its size, and drops the parent that was synced longest ago', async (t) => {
  const cache = new SyncCache(200_000);
  const isCached = async (uid, length) =>
    (await call(sensitive, { body: widgetBody({ uid, options: { text: 'a'.repeat(length) } }) }, cache)).isCached;
  const uids = Array.from({ length: 30 }, (_, index) => `uid-${index}`);
  for (const uid of uids) await isCached(uid, 9000);
  let kept = 0;
  while (await isCached(uids.at(-1 - kept), 9000)) kept++;
  t.ok(kept >= 15 && kept * 9000 < 200_000, `${kept} replies of over 9 kB`);
  t.strictSame([await isCached('large', 20_000), await isCached('large', 20_000)], [false, false], 'one is too large');
});

t.test('a kind that is not marked is planned each time, also when it is derived from one that is', async (t) => {
  t.strictSame(
    ours.map(({ type }) => type.kind),
    ['PrestoCluster', 'PravegaCluster', 'Hazelcast'],
  );
  for (const operator of [defineWidget(), defineOperator(ours[0].definition)]) t.equal(operator.isCacheable, undefined);
  const [plain, cache] = [defineOperator(sensitive.definition), new SyncCache()];
  await call(plain, { body: widgetBody({}) }, cache);
  t.has(await call(plain, { body: widgetBody({}) }, cache), { isCached: false, isKnownValid: false });
});

t.test('the service sends a cached reply as it did the first, and logs that it was', async (t) => {
  const lines = [];
  const logger = { info: (line) => lines.push(line), warn() {}, error() {} };
  const handle = createHandler({ operators: bundled, token: 'token', logger });
  for (const example of examples().filter(({ operator }) => operator.isCacheable)) {
    const options = { method: 'POST', headers: { authorization: 'Bearer token' }, body: await syncBody(example) };
    const answer = async (hook) => {
      const response = await handle(new Request(`http://localhost/${hook}/${example.operator.id}`, options));
      return { type: response.headers.get('content-type'), text: await response.text(), cached: lines.at(-1).cached };
    };
    const first = await answer('sync');
    t.match(first, { type: /^application\/json/, text: /^\{"status":\{.*"children":\[\{/, cached: undefined });
    t.strictSame(await answer('sync'), { ...first, cached: true });
    t.match(await answer('finalize'), { text: '"finalized":true', cached: undefined });
  }
});
