import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineOperator, operators, secrets } from 'keelhook';
import { createHandler } from 'keelhook/server';
import t from 'tap';
import { hookBody, reviewOf, stored } from '#support/offline.js';
import { ROOT } from '#support/paths.js';
import { presto, prestoCluster } from '#support/presto/index.js';
import { eventually, run } from '#support/processes.js';
import { fakeApiServer } from '#support/serverless/api-server.js';
import { gadget, owners } from '#support/serverless/own.js';

// A handler would take the pod that runs these tests for its own.
delete process.env.KUBERNETES_SERVICE_HOST;

const SYNC = '/sync/prestoclusters';
const parent = { ...prestoCluster(), status: { availableWorkers: 1 } };
const SYNC_BODY = JSON.stringify(hookBody(presto, parent));
const REVIEW = JSON.stringify(reviewOf(prestoCluster()));

function setUp(options) {
  const logs = [];
  const log = (fields, msg) => logs.push({ ...fields, msg });
  const handler = createHandler({ operators, logger: { info: log, warn: log, error: log }, ...options });
  const send = (path, body, token, init) => {
    const headers = token === undefined ? {} : { authorization: `Bearer ${token}` };
    const method = body === undefined ? 'GET' : 'POST';
    return handler(new Request(`https://localhost${path}`, { method, body, headers, duplex: 'half', ...init }));
  };
  return { logs, send };
}

t.test('with no token, admission works, and every hook and the metrics are refused', async (t) => {
  for (const token of [undefined, '', ' \n', [], ['']]) {
    const { send, logs } = setUp({ token });
    t.match(logs[0].msg, 'every hook call is refused');
    t.equal((await send('/validate', REVIEW)).status, 200);
    for (const presented of [undefined, '', 'undefined', 'none', 'unset']) {
      const answers = [await send(SYNC, SYNC_BODY, presented), await send('/metrics', undefined, presented)];
      for (const answer of answers) t.match([answer.status, await answer.text()], [401, 'was given no token']);
    }
  }
});

t.test('tokens are read as from a file, and the words that open a route inside are tokens like any', async (t) => {
  for (const token of [['none', 'new'], 'none\r\nnew\n']) {
    const { send } = setUp({ token });
    const statuses = [];
    for (const presented of ['none', 'new', 'other', undefined])
      statuses.push((await send(SYNC, SYNC_BODY, presented)).status);
    t.strictSame(statuses, [200, 200, 401, 401]);
  }
});

t.test('policies alone need no token and no cluster, and bring no warning', async (t) => {
  const { send, logs } = setUp({ operators: undefined, policies: [owners] });
  t.strictSame(logs, []);
  t.equal((await send('/validate/owners', REVIEW)).status, 200);
});

t.test('wrong options are refused at once, and no secret is repeated', async (t) => {
  const malformed = defineOperator({ ...gadget.definition, plam() {} });
  for (const [options, cause] of [
    [undefined, 'options: must be an object'],
    [{}, 'operators: must list a kind, unless policies lists a policy'],
    [{ operators: gadget }, 'operators: must be a list of what defineOperator() returns'],
    [{ operators: ['presto'] }, 'operators: must be a list'],
    [{ operators: [owners] }, 'operators: must be a list'],
    [{ policies: [gadget] }, 'policies: must be a list of what definePolicy() returns'],
    [{ operators: [malformed] }, /operators\[0]: the definition is malformed: plam/],
    [{ operators: [gadget, { ...gadget }] }, 'operators[1]: has the same routes as operators[0]'],
    [{ policies: [owners, owners] }, 'policies[1]: has the same name as policies[0]'],
    [{ operators, token: Buffer.from('hunter2') }, 'token: must be a string'],
    [{ operators, kubeConfig: 'hunter2' }, 'kubeConfig: is not an option; did you mean kubeconfig?'],
    [{ operators, kubeconfig: 'users:\n- token: hunter2' }, 'kubeconfig: must be the path of a file, or { text }'],
    [{ operators, kubeconfig: '{"token":"hunter2"}' }, 'kubeconfig: must be'],
    [{ operators, kubeconfig: { text: undefined } }, 'kubeconfig: must be'],
    [{ operators, kubeconfig: 'absent' }, 'cannot read the kubeconfig absent: ENOENT'],
    [{ operators, namespaces: 'default' }, 'namespaces: must be a list'],
    [{ operators, pullSecrets: ['A B'] }, 'pullSecrets: must be a list'],
    [{ operators, registryPrefix: 'https://a' }, 'registryPrefix: must be a host'],
    [{ operators, prefix: 'api' }, 'prefix: must be a path'],
    [{ operators, logger: true }, 'logger: must be an object with the methods'],
  ]) {
    const { code, message } = t.throws(() => createHandler(options), { message: cause }, String(cause));
    t.strictSame([code, message.includes('hunter2')], ['InvalidConfiguration', false]);
  }
});

t.test("a kubeconfig's text works as its file does; a broken one fails the call, and is not quoted", async (t) => {
  const api = await fakeApiServer(t, [stored(parent)]);
  const good = setUp({ token: 'a', kubeconfig: { text: readFileSync(api.kubeconfig, 'utf8') } });
  t.equal((await good.send(SYNC, SYNC_BODY, 'a')).status, 200);
  t.match(good.logs, [{ effects: ['event WorkersChanged: done'] }]);
  const broken = setUp({ token: 'a', kubeconfig: { text: 'token: "hunter2' } });
  const answer = await (await broken.send(SYNC, SYNC_BODY, 'a')).text();
  t.match(answer, 'the kubeconfig cannot be loaded');
  t.notMatch(JSON.stringify([answer, broken.logs]), 'hunter2');
});

t.test('when it has answered, the work is done and logged, and no timer, socket or listener is left', async (t) => {
  const api = await fakeApiServer(t, [stored(parent)]);
  // Unlike the list of what keeps a process alive, the hook also sees what was unref()ed.
  const script = `
    import { createHook } from 'node:async_hooks';
    import { writeSync } from 'node:fs';
    const live = new Map();
    const init = (id, type) => /Timeout|TCP|SIGNAL|FSEVENT|STATWATCHER/.test(type) && live.set(id, type);
    createHook({ init, destroy: (id) => live.delete(id) }).enable();
    const left = async () => {
      for (let turn = 0; turn < 10; turn++) await new Promise(setImmediate);
      return [...live.values()];
    };
    const { operators } = await import('keelhook');
    const { createHandler } = await import('keelhook/server');
    const [kubeconfig, body] = process.argv.slice(1);
    const handler = createHandler({ operators, token: 'a', kubeconfig });
    const atStart = await left();
    const request = { method: 'POST', body: body.padEnd(100_000), headers: { authorization: 'Bearer a' } };
    const { status } = await handler(new Request('https://localhost${SYNC}', request));
    writeSync(2, 'answered');
    writeSync(1, JSON.stringify({ atStart, status, atEnd: await left() }));`;
  const args = ['--input-type=module', '--eval', script, api.kubeconfig, SYNC_BODY];
  const { stdout, stderr } = await run(process.execPath, args, { cwd: ROOT });
  t.strictSame(JSON.parse(stdout), { atStart: [], status: 200, atEnd: [] });
  t.match(stderr, /^\{.*"effects":\["event WorkersChanged: done"].*"msg":"call"}\nanswered$/);
});

t.test('when one of two reads fails, the other does not go on after the answer', async (t) => {
  const api = await fakeApiServer(t, []);
  const lookups = () => ['stuck', 'refused'].map((name) => ({ resource: secrets, name }));
  const { send } = setUp({
    operators: [defineOperator({ ...gadget.definition, lookups })],
    kubeconfig: api.kubeconfig,
  });
  const object = { apiVersion: 'example.com/v1', kind: 'Gadget', metadata: { name: 'g' }, spec: {} };
  t.match(await (await send('/validate', JSON.stringify(reviewOf(object)))).text(), 'answered 403');
  t.ok(await eventually('the other read to end', () => api.answered.includes('given up'), { seconds: 3 }));
});

/** A body without a length that never ends. */
function endless() {
  const body = { sent: 0 };
  const pull = (controller) => (controller.enqueue(new Uint8Array(2 ** 16)), void (body.sent += 2 ** 16));
  return Object.assign(body, { stream: new ReadableStream({ pull }, { highWaterMark: 0 }) });
}

t.test('a body is not read without the token, nor far beyond the limit, nor after the answer', async (t) => {
  const { send } = setUp({ token: 'a' });
  for (const [path, token, status, mostMib] of [
    [SYNC, 'wrong', 401, 0],
    ['/unknown', 'a', 404, 0],
    ['/validate', undefined, 413, 8],
    [SYNC, 'a', 413, 65],
  ]) {
    const body = endless();
    t.equal((await send(path, body.stream, token)).status, status);
    const { sent } = body;
    await sleep(20);
    t.ok(body.sent === sent && sent <= mostMib * 2 ** 20, `${path} read ${sent}, and then ${body.sent}`);
  }
});

t.test('a body may come in any pieces, and one that breaks off gets 400', async (t) => {
  const { send, logs } = setUp({ token: 'a' });
  const bytes = Buffer.from(JSON.stringify(reviewOf(prestoCluster(), { uid: 'é😀' })));
  const pieces = [...bytes].flatMap((byte) => [Uint8Array.of(byte), new Uint8Array()]);
  t.equal((await (await send('/validate', ReadableStream.from(pieces))).json()).response.uid, 'é😀');

  async function* breaking() {
    yield Buffer.from('apiVersion: prestooperator.k8s.io/v1alpha1\nkind: PrestoCluster\nmetadata: {name: a}\n');
    throw new Error('hunter2');
  }
  const answer = await send(SYNC, ReadableStream.from(breaking()), 'a');
  t.strictSame([answer.status, (await answer.json()).message], [400, 'the body broke off before its end']);
  t.has(logs.at(-1), { outcome: 'MalformedRequest', status: 400 });
});

t.test('more large calls at once than there is room for are all answered in turn', async (t) => {
  const { send } = setUp({ token: 'a' });
  const answers = await Promise.all(Array.from({ length: 6 }, () => send(SYNC, SYNC_BODY.padEnd(100_000), 'a')));
  t.strictSame([...new Set(answers.map(({ status }) => status))], [200]);
});

t.test('any other path or method gets an answer', async (t) => {
  const { send } = setUp({ token: 'a', prefix: '/api/' });
  for (const [path, method] of [
    ['/validate', 'POST'],
    ['/api/validate', 'GET'],
    ['/api/validate', 'PURGE'],
    ['//api/healthz', 'GET'],
    ['/', 'OPTIONS'],
  ]) {
    const answer = await send(path, undefined, undefined, { method });
    t.match(
      [answer.status, await answer.json()],
      [404, { code: 'NotFound', message: 'all under /api' }],
      method + path,
    );
  }
  t.equal((await send('/api/%zz')).status, 400);
  const head = await send('/api/healthz', undefined, undefined, { method: 'HEAD' });
  t.strictSame([head.status, head.body], [200, null]);
});
