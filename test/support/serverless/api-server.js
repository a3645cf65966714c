import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { keelhook } from '../cli.js';
import { scratch } from '../paths.js';

/**
 * A slow API server on loopback that has `objects` and takes any write. It refuses the name `refused`, and never
 * answers about `stuck`. `certs` also holds a token and a kubeconfig.
 */
export async function fakeApiServer(t, objects) {
  const certs = scratch(t);
  await keelhook(['certs', '--cert-dir', certs]);
  const read = (name) => readFileSync(join(certs, name), 'utf8');
  const answered = [];
  const server = createServer({ cert: read('tls.crt'), key: read('tls.key') }, async (request, response) => {
    const { method, url } = request.resume();
    if (url.endsWith('/refused')) return void setTimeout(() => response.writeHead(403).end('{}'), 200);
    if (url.endsWith('/stuck')) return void response.on('close', () => answered.push('given up'));
    await sleep(10);
    const found = method === 'GET' ? objects.find(({ metadata }) => url.endsWith(`/${metadata.name}`)) : {};
    answered.push(`${method} ${url}`);
    response.writeHead(found ? 200 : 404).end(JSON.stringify(found ?? {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());

  const cluster = {
    server: `https://127.0.0.1:${server.address().port}`,
    'certificate-authority': join(certs, 'ca.crt'),
  };
  const kubeconfig = join(certs, 'kubeconfig');
  const config = {
    'current-context': 'fake',
    clusters: [{ name: 'fake', cluster }],
    users: [{ name: 'fake', user: { token: 'hunter2' } }],
    contexts: [{ name: 'fake', context: { cluster: 'fake', user: 'fake' } }],
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
  return { server, answered, certs, kubeconfig, ca: read('ca.crt'), token: read('token').trim() };
}
