// The pod's scripts, run by a real shell against a server that plays Presto.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import t from 'tap';
import { preStopScript, readinessCommand } from '#dist/operators/presto/config/scripts.js';
import { DISTRIBUTIONS } from '#dist/operators/presto/distributions/index.js';
import { run } from '#support/processes.js';
import { lacks } from '#support/programs.js';

const { prestodb, trino } = DISTRIBUTIONS;
const options = { skip: await lacks('curl', '/bin/sh') };
// A pod's environment may name a proxy; this one would refuse the connection.
const env = { http_proxy: 'http://127.0.0.1:1' };

async function playPresto(t, answer) {
  const [requests, users] = [[], []];
  const server = createServer(async (request, response) => {
    requests.push([request.method, request.url, request.headers['content-type'], await text(request)]);
    users.push(request.headers['x-trino-user']);
    answer(response.setHeader('connection', 'close'), requests.length, server);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.teardown(() => void server.close());
  return { requests, users, listener: { scheme: 'http', port: server.address().port } };
}

t.test('preStop asks for a shutdown, then waits until the port stops answering', options, async (t) => {
  const { requests, listener } = await playPresto(t, (response, count, server) => {
    response.writeHead(count === 2 ? 500 : 200).end();
    if (count === 3) server.close();
  });
  t.equal((await run('/bin/sh', ['-c', preStopScript(listener, prestodb)], { env })).code, 0);
  t.strictSame(requests[0], ['PUT', '/v1/info/state', 'application/json', '"SHUTTING_DOWN"']);
  t.equal(requests.length, 3);
});

t.test('preStop does not wait when the request is refused', options, async (t) => {
  const { requests, listener } = await playPresto(t, (response) => response.writeHead(403).end());
  t.equal((await run('/bin/sh', ['-c', preStopScript(listener, prestodb)], { env })).code, 1);
  t.equal(requests.length, 1);
});

t.test('preStop names the user whom Trino allows to stop it', options, async (t) => {
  const { users, listener } = await playPresto(t, (response) => response.writeHead(403).end());
  await run('/bin/sh', ['-c', preStopScript(listener, trino)], { env: { ...env, KEELHOOK_SHUTDOWN_USER: 'abc' } });
  t.strictSame(users, ['abc']);
});

for (const distribution of [prestodb, trino]) {
  t.test(`a pod is ready only once ${distribution.product} has finished starting`, options, async (t) => {
    const { listener } = await playPresto(t, (response, count, server) => {
      response.end(JSON.stringify({ starting: count === 1 }));
      if (count === 2) server.close();
    });
    const [shell, ...args] = readinessCommand(listener, distribution);
    const probe = async () => (await run(shell, args, { env })).code;
    t.strictSame([await probe(), await probe(), await probe()], [1, 0, 1]);
  });
}
