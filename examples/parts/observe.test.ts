import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { test } from 'node:test';
import { KeelhookError } from 'keelhook';
import { applyManifest, healthyCluster, type Manifest, settle } from 'keelhook/testing';
import api, { http } from './observe.ts';

const shop: Manifest<typeof api> = {
  apiVersion: 'example.com/v1',
  kind: 'Api',
  metadata: { name: 'shop' },
  spec: { image: 'shop:1' },
};
const started = await settle(api, await applyManifest(api, shop), { react: healthyCluster });
// healthyCluster gives a pod no address. With stand-ins, none is dialled.
const running = { ...started, others: started.others.map((pod) => ({ ...pod, status: { podIP: '127.0.0.1' } })) };
const answering = (get: () => Promise<unknown>) => ({ standIns: { http: () => ({ get }) } });
const healthy = answering(() => Promise.resolve({ version: '1.4' }));

test('the status has the version, and loses it when the pod stops answering', async () => {
  const seen = await settle(api, running, healthy);
  assert.equal(seen.parent.status?.version, '1.4');

  const failure = new KeelhookError('ClusterUnavailable', 'it answered 503');
  const { parent, children } = await settle(
    api,
    seen,
    answering(() => Promise.reject(failure)),
  );
  assert.equal(parent.status?.message, 'the pod did not answer: it answered 503');
  assert.equal(parent.status.version, undefined);
  assert.deepEqual(children, seen.children);
});

test('a pod that only has the label is not asked', async () => {
  const others = running.others.map((pod) => ({ ...pod, metadata: { ...pod.metadata, ownerReferences: [] } }));
  const { parent } = await settle(api, { ...running, others }, healthy);
  assert.equal(parent.status?.message, 'the pod has another owner');
});

test('the protocol reads a real server, and follows no redirect', async (t) => {
  const server = createServer(({ url }, response) => {
    if (url === '/info') response.end('{"version":"1.4"}');
    else response.writeHead(302, { location: '/info' }).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  const endpoint = { ip: '127.0.0.1', port: (server.address() as AddressInfo).port };
  const get = (path: string) => http.open(endpoint, t.signal, (session) => session.get(path));
  assert.deepEqual(await get('/info'), { version: '1.4' });
  await assert.rejects(get('/moved'), /it answered 302/);
});
