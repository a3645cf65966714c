import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inject } from 'light-my-request';
import { pino } from 'pino';
import t from 'tap';
import { KeelhookError } from '#dist/kit/base/errors.js';
import { bearerCheck } from '#dist/pki/tokens.js';
import { requestListener } from '#dist/server/http-server.js';
import { createMetrics } from '#dist/server/metrics.js';
import { createRouter } from '#dist/server/router.js';
import { PORT_TABLES } from '#dist/server/routes.js';
import { hookBody, reviewOf, stored } from '#support/offline.js';
import { EXAMPLES, needsUpstream, upstream, yamlFilesIn } from '#support/paths.js';
import { presto, prestoCluster } from '#support/presto/index.js';
import { defineWidget, recordingCluster, widget } from '#support/widget.js';

const MARKER = 'hunter2';
const SYNC = '/sync/prestoclusters';

function setUp({ operators = [presto], cluster } = {}) {
  const logs = [];
  const runtime = {
    logger: pino({ level: 'trace' }, { write: (line) => logs.push(JSON.parse(line)) }),
    metrics: createMetrics(),
    isDraining: false,
  };
  const client = (group, standing) => {
    const table = PORT_TABLES[group](runtime, { operators, cluster, tokens: bearerCheck(['old', 'new']) });
    const listener = requestListener(runtime, createRouter(runtime, table));
    return (url, payload, headers) =>
      inject(listener, {
        method: payload === undefined ? 'GET' : 'POST',
        url,
        payload,
        headers: { ...standing, ...headers },
      });
  };
  return {
    logs,
    runtime,
    admission: client('admission'),
    hooks: client('hooks', { authorization: 'Bearer new' }),
    operations: client('operations'),
  };
}

const failure = (response) => [response.statusCode, response.json().message];

t.test('a malformed review gets 400 with its cause', async (t) => {
  const { admission } = setUp();
  const valid = reviewOf(prestoCluster());
  const changed = (request) => ({ ...valid, request: { ...valid.request, ...request } });
  for (const [body, cause] of [
    ['', 'the body is empty'],
    [`{"password":${MARKER}`, 'the body is not valid JSON'],
    ['null', 'apiVersion must be admission.k8s.io/v1'],
    [{ ...valid, apiVersion: 'admission.k8s.io/v1beta1' }, 'apiVersion must be admission.k8s.io/v1'],
    [{ ...valid, kind: 'Pod' }, 'kind must be AdmissionReview'],
    [{ ...valid, request: [] }, 'request must be an object'],
    [changed({ uid: 7 }), 'request.uid must be a string'],
    [changed({ kind: null }), 'request.kind.kind must be a string'],
    [changed({ operation: 'PATCH' }), 'request.operation must be CREATE'],
    [changed({ object: null }), 'request.object must be an object'],
    [changed({ operation: 'UPDATE' }), 'request.oldObject must be an object'],
  ]) {
    for (const route of ['/mutate', '/validate']) {
      const response = await admission(route, body);
      t.match(failure(response), [400, cause]);
      t.notMatch(response.body, MARKER);
    }
  }
});

t.test('a broken object, or a kind that is not served, gets 200 and a denial', async (t) => {
  const { admission } = setUp();
  for (const object of [
    prestoCluster({ workers: 'two' }),
    prestoCluster([]),
    { ...prestoCluster(), metadata: 5 },
    widget(),
  ]) {
    const response = await admission('/mutate?timeout=10s', reviewOf(object));
    t.has(
      [response.statusCode, response.json()],
      [
        200,
        { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response: { uid: 'review-1', allowed: false } },
      ],
    );
  }
});

t.test('large bodies, and keys such as __proto__, are taken', async (t) => {
  const { admission, hooks } = setUp();
  const large = prestoCluster({ notes: 'x'.repeat(3 * 2 ** 20) });
  t.ok((await admission('/validate', reviewOf(large, { old: large }))).json().response.allowed, 'two objects of 3 MiB');
  t.strictSame(failure(await admission('/validate', 'x'.repeat(7 * 2 ** 20 + 1))), [413, 'the body is over 7 MiB']);
  const odd = prestoCluster(JSON.parse('{"coresite":{"__proto__":"a","constructor":"b"}}'));
  t.match(
    (await hooks(SYNC, JSON.stringify(hookBody(presto, odd)))).body,
    '"data":{"__proto__":"a","constructor":"b"}',
  );
  t.equal(
    (await hooks(SYNC, { ...hookBody(presto, prestoCluster()), controller: { padding: 'x'.repeat(20 * 2 ** 20) } }))
      .statusCode,
    200,
  );
});

t.test('deep nesting gets an answer', async (t) => {
  const { admission, hooks } = setUp();
  const deep = (body) => JSON.stringify(body).replaceAll('"DEEP"', '['.repeat(10_000) + ']'.repeat(10_000));
  const object = prestoCluster({ workers: 'DEEP', stray: 'DEEP' });
  t.match((await admission('/mutate', deep(reviewOf(object)))).json().response.status, {
    message: 'spec.workers: is nested more than 100 levels deep',
  });
  t.equal((await admission('/validate', deep(reviewOf(object, { old: object })))).json().response.allowed, true);
  t.equal((await hooks(SYNC, deep(hookBody(presto, { ...object, status: 'DEEP' })))).statusCode, 200);
  t.match(failure(await hooks(SYNC, deep(object))), [400, 'nested too deeply']);
});

t.test('a hook call needs one of the tokens, before its body is looked at', async (t) => {
  const { hooks } = setUp();
  for (const authorization of ['', 'Bearer', 'Bearer ', 'Bearer ne', 'Bearer new2', 'Basic new', 'new']) {
    for (const url of [SYNC, '/finalize/prestoclusters', '/customize/prestoclusters', '/unknown']) {
      const { statusCode, headers } = await hooks(url, '{broken', { authorization });
      t.strictSame([statusCode, headers['www-authenticate']], [401, 'Bearer'], `${url} with "${authorization}"`);
    }
  }
  t.equal((await hooks(SYNC, hookBody(presto, prestoCluster()), { authorization: 'bearer old' })).statusCode, 200);
});

t.test('a malformed hook request gets 400, never an empty list of children', async (t) => {
  const { hooks } = setUp();
  const valid = hookBody(presto, prestoCluster());
  for (const [body, cause] of [
    ['', 'the body is empty'],
    [{}, 'parent must be an object'],
    [JSON.stringify(valid).slice(0, -9), /^body:1:\d+: /],
    [{ ...valid, parent: widget() }, 'parent must be a PrestoCluster'],
    [{ ...valid, parent: { ...valid.parent, metadata: {} } }, 'parent.metadata.name must be a valid name'],
    [{ ...valid, children: [] }, 'children must be an object'],
    [
      { ...valid, children: { 'Service.v1': { a: null } } },
      'children[Service.v1].a must be an object with metadata.name',
    ],
  ]) {
    t.match(failure(await hooks(SYNC, body)), [400, cause]);
  }
  t.match(failure(await hooks('/sync/widgets', valid)), [404, 'for prestoclusters']);
});

t.test('customize and finalize answer too', async (t) => {
  const { hooks } = setUp();
  const body = hookBody(presto, prestoCluster({ catalogSecrets: ['s'] }));
  t.has((await hooks('/customize/prestoclusters', body)).json(), {
    relatedResources: [{ resource: 'secrets', names: ['s'] }],
  });
  t.has((await hooks('/finalize/prestoclusters', body)).json(), { finalized: true });
});

t.test('a stale request gets 429 with Retry-After, and an unreachable cluster 503', async (t) => {
  const body = hookBody(presto, prestoCluster());
  const stale = await setUp({ cluster: recordingCluster([]) }).hooks(SYNC, body);
  t.strictSame([stale.statusCode, stale.headers['retry-after']], [429, '1']);
  t.equal((await setUp({ cluster: recordingCluster([], { get: 500 }) }).hooks(SYNC, body)).statusCode, 503);
});

t.test('a plan that throws gives 500, and its message goes nowhere', async (t) => {
  const operator = defineWidget({ plan: () => JSON.parse(`{\n    at ${MARKER}`) });
  const { hooks, logs } = setUp({ operators: [operator] });
  const response = await hooks('/sync/widgets', hookBody(operator, widget()));
  t.strictSame(failure(response), [500, 'unexpected SyntaxError; the log says where']);
  t.match(logs[0].stack.join(), 'routes.test.js');
  t.notMatch(JSON.stringify(logs), MARKER);
});

t.test('a bare manifest gets its first sync, whatever its content type, and touches no cluster', async (t) => {
  const cluster = recordingCluster([]);
  const { hooks } = setUp({ cluster });
  const yaml = readFileSync(join(EXAMPLES, 'presto-minimal.yaml'));
  for (const type of ['application/x-www-form-urlencoded', 'application/json', 'text/yaml', 'nonsense']) {
    t.equal((await hooks(SYNC, yaml, { 'content-type': type })).json().children.length, 6, type);
  }
  const json = await hooks(SYNC, prestoCluster({ wörkers: 1 }));
  t.equal(json.json().children.length, 6);
  t.match(json.headers.warning.at(-1), /^299 - "spec\[.*w\?rkers.*unknown field/);
  t.strictSame(cluster.calls, []);
});

t.test("the original operator's samples get their children", needsUpstream, async (t) => {
  const { hooks } = setUp();
  for (const file of yamlFilesIn(upstream('presto', 'samples')))
    t.equal((await hooks(SYNC, readFileSync(file))).json().children.length, 6);
});

t.test('a bare manifest that would be denied gets 422 with positions', async (t) => {
  const { hooks } = setUp();
  const head = 'apiVersion: prestooperator.k8s.io/v1alpha1\nkind: PrestoCluster\nmetadata: {name: a}\n';
  const response = await hooks(SYNC, `${head}spec:\n  workers: -1\n`);
  t.equal(response.statusCode, 422);
  t.strictSame(response.json().causes, [
    { at: 'body:5:3', code: 'OutOfRange', field: 'spec.workers', message: 'must be 0 or more' },
  ]);
  t.match(failure(await hooks(SYNC, `${head}---\n${head}`)), [400, 'must hold one PrestoCluster, not 2']);
  t.match(failure(await hooks(SYNC, widget())), [400, 'must hold one PrestoCluster, not 0']);
});

t.test('each call is logged once and counted, with no content and no label of a caller', async (t) => {
  const { admission, hooks, operations, logs } = setUp();
  const object = prestoCluster({ env: [{ name: 'A', value: MARKER }], workers: -1 });
  await admission('/validate', reviewOf(object));
  await admission('/validate', reviewOf(widget()));
  await hooks(SYNC, hookBody(presto, { ...object, spec: { env: object.spec.env }, status: { availableWorkers: 1 } }));
  const { body } = await operations('/metrics');
  t.has(logs, [
    { route: 'validate', kind: 'PrestoCluster', name: 'p1', outcome: 'denied', status: 200 },
    { route: 'validate', kind: '' },
    { route: 'sync', uid: 'uid-1', outcome: 'ok', effects: ['event WorkersChanged: skipped'] },
  ]);
  t.equal(logs.length, 3);
  t.notMatch(JSON.stringify(logs), MARKER);
  t.match(body, 'keelhook_calls_total{route="validate",kind="PrestoCluster",outcome="denied"} 1');
  t.notMatch(body, 'Widget');
});

t.test('the message of an Event that is refused goes to the log', async (t) => {
  const parent = { ...prestoCluster(), status: { availableWorkers: 1 } };
  const { hooks, logs } = setUp({ cluster: recordingCluster([stored(parent)], { create: 403 }) });
  t.equal((await hooks(SYNC, hookBody(presto, parent))).statusCode, 200);
  t.match(logs[0].effects, [/^event WorkersChanged: failed: .*403 \(Available workers changed from 1 to 0\)$/]);
});

t.test('while draining, readiness fails but calls are answered', async (t) => {
  const { admission, operations, runtime } = setUp();
  const probes = async () => [(await operations('/healthz')).statusCode, (await operations('/readyz')).statusCode];
  t.strictSame(await probes(), [200, 200]);
  runtime.isDraining = true;
  t.strictSame(await probes(), [200, 503]);
  const { statusCode, headers } = await admission('/mutate', reviewOf(prestoCluster()));
  t.strictSame([statusCode, headers.connection], [200, 'close']);
});

t.test('a bug in observe or perform is logged as an error with its stack, and counted', async (t) => {
  const slip = async function slipOfTheKind() {
    throw new TypeError(MARKER);
  };
  const refused = () => Promise.reject(Object.assign(new Error(MARKER), { code: 'ECONNREFUSED' }));
  const plan = () => ({ children: [], status: {}, effects: [{ type: 'own' }] });
  for (const [bug, parts] of [
    ['observe', { observe: slip, perform: refused }],
    ['perform', { observe: refused, perform: slip }],
    [undefined, { observe: refused, perform: refused }],
  ]) {
    const operator = defineWidget({ plan, ...parts });
    const { hooks, operations, logs } = setUp({
      operators: [operator],
      cluster: recordingCluster([stored(widget())]),
    });
    t.equal((await hooks('/sync/widgets', hookBody(operator, widget()))).statusCode, 200);
    t.has(logs, [bug ? { level: 50, outcome: 'Internal', bug } : { level: 30, outcome: 'ok' }]);
    if (bug) t.match(logs[0].stack[0], 'slipOfTheKind');
    t.notMatch(JSON.stringify(logs), MARKER);
    const counted = (await operations('/metrics')).body.match(/^keelhook_bugs_total.*/gm);
    t.strictSame(counted, bug ? [`keelhook_bugs_total{kind="Widget",part="${bug}"} 1`] : null);
  }
});

t.test('held parents and failed observations are counted, and a kind has gauges for each parent', async (t) => {
  const operator = defineWidget({
    observe: async ({ parent }, live) =>
      void (parent.spec.size === 3 && live.noteError(new KeelhookError('Denied', 'no'))),
    gauges: (_status, { parent }) => [
      { name: 'size', help: 'Its size.', value: parent.spec.size },
      { name: 'absent', help: 'Never known.', value: undefined },
    ],
  });
  const { hooks, operations } = setUp({ operators: [operator], cluster: recordingCluster([stored(widget())]) });
  const after = async (parent) => {
    await hooks('/sync/widgets', hookBody(operator, parent));
    return (await operations('/metrics')).body.match(/^keelhook_(?:held|failed|widget).*/gm);
  };
  const size = (value) => `keelhook_widget_size{parent_namespace="default",parent="w"} ${value}`;
  const failed = 'keelhook_failed_observations_total{kind="Widget"} 1';
  t.strictSame(await after(widget({ size: 1 })), [size(1)]);
  t.strictSame(await after(widget({ size: 3 })), [failed, size(3)]);
  t.strictSame(await after(widget({ size: 3 }, { annotations: { 'keelhook/paused': 'true' } })), [
    'keelhook_held_calls_total{kind="Widget",reason="Paused"} 1',
    failed,
  ]);
});

t.test('a path is found behind a host, a query and escapes, and one that cannot be read gets 400', async (t) => {
  const runtime = { logger: pino({ level: 'silent' }), metrics: createMetrics(), isDraining: false };
  const router = createRouter(runtime, PORT_TABLES.operations(runtime));
  for (const [method, url, status] of [
    ['GET', 'https://example.com:8080/healthz', 200],
    ['GET', '/%68ealthz?a=%zz', 200],
    ['HEAD', '/healthz', 200],
    ['POST', '/healthz', 404],
    ['GET', '/healthz/', 404],
    ['GET', '/%zz', 400],
  ]) {
    t.equal((await router({ method, url })).status, status, `${method} ${url}`);
  }
});
