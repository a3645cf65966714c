import assert from 'node:assert/strict';
import { test } from 'node:test';
import { deployments, ObjectSet } from 'keelhook';
import { applyManifest, healthyCluster, type Manifest, properties, settle } from 'keelhook/testing';
import operator from './sample.ts';

const hello: Manifest<typeof operator> = {
  apiVersion: 'example.com/v1',
  kind: 'Sample',
  metadata: { name: 'hello' },
  spec: { image: 'nginxinc/nginx-unprivileged:1.28' },
};

test('it is ready once its two servers are', async () => {
  const waiting = await settle(operator, await applyManifest(operator, hello));
  assert.equal(new ObjectSet(waiting.children).get(deployments, 'hello')?.spec?.replicas, 2);
  assert.equal(waiting.parent.status?.conditions?.[0]?.status, 'False');

  const running = await settle(operator, waiting, { react: healthyCluster });
  assert.equal(running.parent.status?.conditions?.[0]?.status, 'True');
});

test('a name that no Service can have is denied', async () => {
  await assert.rejects(applyManifest(operator, { ...hello, metadata: { name: 'a.b' } }), /must suit a Service/);
});

// What must hold for every kind, on manifests that are generated from the schema.
for (const { name, check } of properties(operator, { examples: [hello] })) test(name, check);
