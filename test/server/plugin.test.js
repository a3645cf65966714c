import { once } from 'node:events';
import { connect as connectHttp2 } from 'node:http2';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { createGunzip, gzipSync } from 'node:zlib';
import Fastify from 'fastify';
import { operators } from 'keelhook';
import { keelhookPlugin } from 'keelhook/server';
import t from 'tap';
import { hookBody, reviewOf } from '#support/offline.js';
import { presto, prestoCluster } from '#support/presto/index.js';

// The plugin would take the pod that runs these tests for its own.
delete process.env.KUBERNETES_SERVICE_HOST;

const OPTIONS = { operators, token: 'right' };
const authorization = 'Bearer right';
const REVIEW = JSON.stringify(reviewOf(prestoCluster()));
const post = (app, url, payload, headers) => app.inject({ method: 'POST', url, payload, headers });

/** An app with its own of all that the plugin has, and what it answers. */
async function hostAnswers(mount) {
  const app = Fastify({ bodyLimit: 100 });
  app.decorateRequest('call', 'theirs').decorateRequest('response', 'theirs');
  app.addContentTypeParser('text/csv', { parseAs: 'string' }, (_request, body, done) => done(null, body.split(',')));
  app.setErrorHandler((error, _request, reply) => reply.code(418).send({ theirs: error.code ?? error.message }));
  app.setNotFoundHandler((_request, reply) => reply.code(404).send('not here'));
  for (const path of ['/healthz', '/metrics']) app.get(path, () => 'theirs');
  const addRoutes = (scope, base) => {
    scope.post(`${base}/echo`, ({ body, call, headers }) => ({ body, call, type: headers['content-type'] }));
    scope.get(`${base}/fail`, () => Promise.reject(new Error('failed')));
  };
  addRoutes(app, '/before');
  await mount(app);
  addRoutes(app, '/after');
  app.register(async (scope) => addRoutes(scope, ''), { prefix: '/api' });

  const answers = [await app.inject('/healthz'), await app.inject('/metrics')];
  for (const base of ['/before', '/after', '/api']) {
    for (const [type, body] of [
      ['application/json', '{"a":1}'],
      ['application/json', '{"__proto__":1}'],
      ['application/json', `"${'x'.repeat(100)}"`],
      ['text/csv', 'a,b'],
      ['text/yaml', 'a: b'],
    ]) {
      answers.push(await post(app, `${base}/echo`, body, { 'content-type': type }));
    }
    answers.push(await app.inject(`${base}/fail`), await app.inject(`${base}/absent`));
  }
  return { app, answers: answers.map(({ statusCode, body }) => `${statusCode} ${body}`) };
}

t.test("the app's own routes, parsers, limits and handlers stay as they were, and do not bind ours", async (t) => {
  const { answers: expected } = await hostAnswers(() => {});
  for (const [prefix, base] of [
    [undefined, ''],
    ['/', ''],
    ['/api', '/api'],
    ['/k8s/hooks/', '/k8s/hooks'],
  ]) {
    const { app, answers } = await hostAnswers((host) => host.register(keelhookPlugin, { ...OPTIONS, prefix }));
    t.strictSame(answers, expected, `under ${prefix}`);
    t.equal((await post(app, `${base}/validate`, REVIEW)).json().response.allowed, true);
    t.has((await post(app, `${base}/validate`, '{')).json(), { code: 'MalformedRequest' });
    t.equal((await post(app, `${base}/sync/prestoclusters`, '{}')).statusCode, 401);
    t.equal((await app.inject(`${base}/readyz`)).body, 'ok\n');
  }
});

t.test('two in one app have their own tokens', async (t) => {
  const app = Fastify();
  for (const name of ['a', 'b']) app.register(keelhookPlugin, { operators, token: name, prefix: name });
  const body = hookBody(presto, prestoCluster());
  const statusAt = async (prefix) =>
    (await post(app, `/${prefix}/sync/prestoclusters`, body, { authorization: 'Bearer a' })).statusCode;
  t.strictSame([await statusAt('a'), await statusAt('b')], [200, 401]);
});

t.test("what a hook of the app refuses is answered by the app's error handler", async (t) => {
  for (const stage of ['onRequest', 'preHandler']) {
    const app = Fastify();
    app.addHook(stage, () => Promise.reject(Object.assign(new Error('slow down'), { statusCode: 429 })));
    const logged = [];
    const logger = { info: (line) => logged.push(line), warn() {}, error() {} };
    app.register(keelhookPlugin, { ...OPTIONS, logger });
    for (const url of ['/validate', '/sync/prestoclusters']) {
      t.has((await post(app, url, REVIEW, { authorization })).json(), { statusCode: 429, message: 'slow down' }, stage);
    }
    t.strictSame(logged, [], 'and is no call of ours');
  }
});

t.test('a body that the app inflates is read, and limited, as inflated', async (t) => {
  const app = Fastify();
  app.addHook('preParsing', async (_request, _reply, payload) => payload.pipe(createGunzip()));
  app.register(keelhookPlugin, OPTIONS);
  t.equal((await post(app, '/validate', gzipSync(REVIEW))).json().response.allowed, true);
  t.equal((await post(app, '/validate', gzipSync(Buffer.alloc(8 * 2 ** 20)))).statusCode, 413);
  t.equal((await post(app, '/validate', 'not gzip')).statusCode, 400);
});

t.test("a call is in the app's log before its answer is sent", async (t) => {
  const events = [];
  const stream = { write: (line) => events.push(JSON.parse(line).outcome ?? []) };
  const app = Fastify({ logger: { stream } });
  app.addHook('onRequest', async (_request, { raw }) => void raw.once('prefinish', () => events.push('sent')));
  app.register(keelhookPlugin, OPTIONS);
  await post(app, '/validate', REVIEW);
  await post(app, '/sync/prestoclusters', '{}');
  t.strictSame(events.flat(), ['allowed', 'sent', 'Unauthorized', 'sent']);
});

t.test('over HTTP/2, a body needs no length', async (t) => {
  const app = Fastify({ http2: true }).register(keelhookPlugin, OPTIONS);
  const session = connectHttp2(await app.listen({ host: '127.0.0.1', port: 0 }));
  t.teardown(() => (session.destroy(), app.close()));
  t.match(await text(session.request({ ':method': 'POST', ':path': '/validate' }).end(REVIEW)), '"allowed":true');
});

t.test('bodies that stall are given up, although the app would wait for ever', async (t) => {
  const app = Fastify({ forceCloseConnections: true }).register(keelhookPlugin, OPTIONS);
  await app.listen({ host: '127.0.0.1', port: 0 });
  t.teardown(() => app.close());
  // Together they reserve all that admission has for large bodies.
  const stalled = Array.from({ length: 4 }, async () => {
    const socket = connect(app.server.address().port, '127.0.0.1');
    await once(socket, 'connect');
    socket.write(`POST /validate HTTP/1.1\r\nHost: a\r\nContent-Length: ${7 * 2 ** 20}\r\n\r\n${' '.repeat(100_000)}`);
    return text(socket);
  });
  for (const answer of await Promise.all(stalled)) t.match(answer, /^HTTP\/1.1 408.*did not arrive within 10 s/s);
  t.equal((await post(app, '/validate', REVIEW.padEnd(100_000))).statusCode, 200);
});

t.test('wrong options keep the app from starting', async (t) => {
  const app = Fastify().register(keelhookPlugin, { operators, tokens: 'a', prefix: '/a', logLevel: 'warn' });
  await t.rejects(app.ready(), { message: 'keelhookPlugin: tokens: is not an option; did you mean token?' });
});
