// The pod's scripts, run by a real shell against a server that plays Presto.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import t from 'tap';
import { preStopScript, readinessCommand } from '#dist/operators/presto/config/scripts.js';
import { run } from '#support/processes.js';
import { lacks } from '#support/programs.js';

const options = { skip: await lacks('curl', '/bin/sh') };
// A pod's environment may name a proxy; this one would refuse the connection.
const env = { http_proxy: 'http://127.0.0.1:1' };

async function playPresto(t, answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push([request.method, request.url, request.headers['content-type'], await text(request)]);
    answer(response.setHeader('connection', 'close'), requests.length, server);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.teardown(() => void server.close());
  return { requests, listener: { scheme: 'http', port: server.address().port } };
}

t.test('preStop asks for a shutdown, then waits until the port stops answering', options, async (t) => {
  const { requests, listener } = await playPresto(t, (response, count, server) => {
    response.writeHead(count === 2 ? 500 : 200).end();
    if (count === 3) server.close();
  });
  t.equal((await run('/bin/sh', ['-c', preStopScript(listener)], { env })).code, 0);
  t.strictSame(requests[0], ['PUT', '/v1/info/state', 'application/json', '"SHUTTING_DOWN"']);
  t.equal(requests.length, 3);
});

t.test('preStop does not wait when the request is refused', options, async (t) => {
  const { requests, listener } = await playPresto(t, (response) => response.writeHead(403).end());
  t.equal((await run('/bin/sh', ['-c', preStopScript(listener)], { env })).code, 1);
  t.equal(requests.length, 1);
});

t.test('a pod is ready only once Presto has finished starting', options, async (t) => {
  const { listener } = await playPresto(t, (response, count) =>
    response.end(JSON.stringify({ starting: count === 1 })),
  );
  const [shell, ...args] = readinessCommand(listener);
  t.strictSame([(await run(shell, args, { env })).code, (await run(shell, args, { env })).code], [1, 0]);
});
