// One list of requests, through every way in which Keelhook can be run.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import awsLambdaFastify from '@fastify/aws-lambda';
import Fastify from 'fastify';
import { operators as builtIn } from 'keelhook';
import { createHandler, keelhookPlugin } from 'keelhook/server';
import t from 'tap';
import { ANY_PORTS, serve } from '#support/cli.js';
import { hookBody, reviewOf, stored } from '#support/offline.js';
import { EXAMPLES, ROOT } from '#support/paths.js';
import { presto, prestoCluster } from '#support/presto/index.js';
import { fakeApiServer } from '#support/serverless/api-server.js';
import { answerOf, LAMBDA_EVENTS } from '#support/serverless/lambda-events.js';
import { gadget, owners } from '#support/serverless/own.js';

const MIB = 2 ** 20;
const SYNC = '/sync/prestoclusters';
const parent = { ...prestoCluster({ catalogSecrets: ['s'] }), status: { availableWorkers: 1 } };
const api = await fakeApiServer(t, [stored(parent)]);

const own = (spec) => ({ apiVersion: 'example.com/v1', kind: 'Gadget', metadata: { name: 'g' }, spec });
const pod = (name) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec: { containers: [] } });
const podReview = (object, more) =>
  reviewOf(object, { kind: { group: '', version: 'v1', kind: 'Pod' }, userInfo: { username: 'zoë' }, ...more });
const syncOf = (object) => hookBody(presto, object);
const MANIFEST = readFileSync(join(EXAMPLES, 'presto-minimal.yaml'), 'utf8');
const ODD_KEYS = JSON.parse('{"coresite":{"__proto__":"é😀"}}');

/** Each is: what it is, the status and a part of the answer that it must get, the path, the body, and any headers. */
const REQUESTS = [
  ['defaults', 200, '"patchType"', '/mutate?timeout=30s', reviewOf(prestoCluster())],
  ['a denial', 200, 'must be 0 or more', '/validate', reviewOf(prestoCluster({ workers: -1 }))],
  ['a lookup', 200, 'is missing', '/validate', reviewOf(own({ secret: 'absent' }))],
  ['a kind that is not served', 200, 'is not served', '/validate', podReview(pod('a'))],
  ['a large review', 200, '"allowed":true', '/validate', reviewOf(prestoCluster({ notes: 'x'.repeat(2 * MIB) }))],
  ['a review over the limit', 413, 'over 7 MiB', '/validate', 'x'.repeat(7 * MIB + 1)],
  ['too many values', 413, 'over 500,000 values', '/mutate', `[${'0,'.repeat(600_000)}0]`],
  ['no body', 400, 'the body is empty', '/mutate', ''],
  ['broken JSON', 400, 'not valid JSON', '/mutate', '{"password":hunter2'],
  ['bytes that are no text', 400, 'not valid JSON', '/mutate', Buffer.from([0xff, 0, 0xfe]), { 'content-type': 'a/b' }],
  ['JSON that is no review', 400, 'not an AdmissionReview', '/validate', {}],
  ["a policy's patch", 200, '"patch"', '/mutate/owners', podReview(pod('a'))],
  ["a policy's denial", 200, 'is required', '/validate/owners', podReview(pod('a'))],
  [
    'a deletion',
    200,
    'is required',
    '/validate/owners',
    podReview(pod('a'), { operation: 'DELETE', oldObject: pod('a') }),
  ],
  ['a policy that throws', 200, 'unexpected TypeError', '/validate/owners', podReview(pod('bug'))],
  ['an unknown policy', 404, 'for owners', '/validate/nobody', podReview(pod('a'))],
  ['a sync with an effect', 200, 'p1-worker', `${SYNC}?credentials=1`, syncOf(parent)],
  [
    'a hook request over the limit of a review',
    200,
    'p1-worker',
    SYNC,
    { ...syncOf(parent), controller: 'x'.repeat(8 * MIB) },
  ],
  ['keys that fastify refuses', 200, '"__proto__":"é😀"', SYNC, syncOf({ ...parent, spec: ODD_KEYS })],
  ['customize', 200, 'relatedResources', '/customize/prestoclusters', syncOf(parent)],
  ['finalize', 200, '"finalized":true', '/finalize/prestoclusters', syncOf(parent)],
  ['a stale request', 429, 'has changed', SYNC, syncOf(stored(parent, { resourceVersion: '1' }))],
  ['another namespace', 200, 'NamespaceNotServed', SYNC, syncOf(stored(parent, { namespace: 'other' }))],
  ['a plan that throws', 500, 'unexpected TypeError', '/sync/gadgets', hookBody(gadget, own({ fail: 'hunter2' }))],
  ['a hook request with no parent', 400, 'parent must be an object', SYNC, {}],
  ['an unknown kind', 404, 'for prestoclusters, gadgets', '/sync/widgets', {}],
  [
    'a manifest as a form',
    200,
    'mirror.example.com/',
    SYNC,
    MANIFEST,
    { 'content-type': 'application/x-www-form-urlencoded' },
  ],
  ['a manifest with warnings', 200, '"children"', SYNC, prestoCluster({ a: 1, b: 2 }), { 'content-type': 'nonsense' }],
  ['a manifest that is denied', 422, '"causes"', SYNC, prestoCluster({ workers: -1 })],
  ...[SYNC, '/finalize/prestoclusters', '/customize/prestoclusters', '/sync/widgets'].flatMap((path) => [
    [`no token for ${path}`, 401, 'missing or wrong', path, syncOf(parent), { authorization: undefined }],
    [`a wrong token for ${path}`, 401, 'missing or wrong', path, '{', { authorization: 'Bearer hunter2' }],
  ]),
  ['no token for an escaped path', 401, 'missing or wrong', '/%73ync/prestoclusters', {}, { authorization: undefined }],
  ['liveness', 200, 'ok', '/healthz', undefined, { authorization: undefined }],
  ['readiness', 200, 'ok', '/readyz', undefined, { authorization: undefined }],
];

function requestOf(url, content, more) {
  const body =
    content === undefined || Buffer.isBuffer(content)
      ? content
      : Buffer.from(typeof content === 'string' ? content : JSON.stringify(content));
  const headers = { authorization: `Bearer ${api.token}`, 'content-type': 'application/json', ...more };
  return { method: body ? 'POST' : 'GET', url, body, headers: JSON.parse(JSON.stringify(headers)) };
}

const over =
  (baseOf) =>
  async ({ url, body, ...options }) => {
    const base = baseOf(url);
    const outgoing = (base.startsWith('https') ? https : http).request(base + url, { ...options, ca: api.ca });
    const [answer] = await once(outgoing.end(body), 'response');
    return { status: answer.statusCode, headers: answer.headers, body: await text(answer) };
  };

async function served(flags, baseOf) {
  const server = await serve([
    ...[`--operator=${join(ROOT, 'test', 'support', 'serverless', 'own.js')}`, '--operators=presto,gadget,owners'],
    ...['--namespaces=default', '--registry-prefix=mirror.example.com', '--pull-secrets=pull'],
    ...['--host=127.0.0.1', '--drain-seconds=0', `--token-file=${join(api.certs, 'token')}`],
    ...[`--kubeconfig=${api.kubeconfig}`, ...flags],
  ]);
  t.teardown(server.stop);
  return over((url) => baseOf(server.ports, url));
}

const options = {
  operators: [builtIn.find(({ type }) => type.kind === 'PrestoCluster'), gadget],
  policies: [owners],
  token: api.token,
  kubeconfig: api.kubeconfig,
  namespaces: ['default'],
  registryPrefix: 'mirror.example.com',
  pullSecrets: ['pull'],
  logger: { info() {}, warn() {}, error() {} },
};

async function mounted(prefix) {
  const app = Fastify({ forceCloseConnections: true }).register(keelhookPlugin, { ...options, prefix });
  const address = await app.listen({ host: '127.0.0.1', port: 0 });
  t.teardown(() => app.close());
  return over(() => address + prefix);
}

function fetched(prefix) {
  const handler = createHandler({ ...options, prefix });
  return async ({ url, ...init }) => {
    const answer = await handler(new Request(`https://localhost${prefix}${url}`, init));
    return { status: answer.status, headers: Object.fromEntries(answer.headers), body: await answer.text() };
  };
}

function invoked(eventOf) {
  const handler = awsLambdaFastify(Fastify().register(keelhookPlugin, options));
  return async (request) => answerOf(await handler(eventOf(request), {}));
}

const certDir = `--cert-dir=${api.certs}`;
const threePorts = await served([...ANY_PORTS, certDir], ({ admission, hooks, operations }, url) =>
  /z$|metrics/.test(url)
    ? `http://127.0.0.1:${operations}`
    : `https://127.0.0.1:${/^\/(?:mutate|validate)/.test(url) ? admission : hooks}`,
);
const WAYS = {
  'serve --port': await served(['--port=0', certDir], ({ hooks }) => `https://127.0.0.1:${hooks}`),
  'serve --plain-http': await served(['--port=0', '--plain-http'], ({ hooks }) => `http://127.0.0.1:${hooks}`),
  'the plugin': await mounted(''),
  'the plugin under a prefix': await mounted('/a/b'),
  'the Fetch handler': fetched(''),
  'the Fetch handler under a prefix': fetched('/api/keelhook'),
  ...Object.fromEntries(
    Object.entries(LAMBDA_EVENTS).map(([name, eventOf]) => [`Lambda behind ${name}`, invoked(eventOf)]),
  ),
};

/** All that a caller and the cluster get from one request, but for the time. */
async function outcomeOf(send, request) {
  api.answered.length = 0;
  const { status, headers, body } = await send(request);
  return {
    status,
    // Lambda's adapter joins a repeated header without a space.
    headers: ['content-type', 'content-length', 'retry-after', 'www-authenticate', 'warning'].map((name) =>
      headers[name]?.replaceAll('", 299', '",299'),
    ),
    body: String(body).replace(/\d{4}-\d\d-\d\dT[\d:]+Z/g, 'TIME'),
    cluster: [...api.answered],
  };
}

for (const [name, status, part, ...rest] of REQUESTS) {
  await t.test(name, async (t) => {
    const request = requestOf(...rest);
    const expected = await outcomeOf(threePorts, request);
    t.match(expected, { status, body: part });
    t.notMatch(expected.body, 'hunter2');
    if (name.includes('effect')) t.ok(expected.cluster.includes('POST /api/v1/namespaces/default/events'));
    for (const [way, send] of Object.entries(WAYS)) t.strictSame(await outcomeOf(send, request), expected, way);
  });
}

await t.test('on a port that is shared, metrics take the token, and count the same', async (t) => {
  const counts = ({ body }) => String(body).match(/^keelhook_\w+_total.*/gm);
  const anonymous = requestOf('/metrics', undefined, { authorization: undefined });
  const expected = counts(await threePorts(anonymous));
  t.ok(expected.includes('keelhook_policy_calls_total{policy="owners",route="validate",outcome="denied"} 2'));
  for (const [way, send] of Object.entries(WAYS)) {
    t.equal((await send(anonymous)).status, 401, way);
    t.strictSame(counts(await send(requestOf('/metrics'))), expected, way);
  }
});
