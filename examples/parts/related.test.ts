import assert from 'node:assert/strict';
import { test } from 'node:test';
import { child, configMaps, deployments, ObjectSet } from 'keelhook';
import { applyManifest, type Manifest, properties, settle, type World } from 'keelhook/testing';
import worker from './related.ts';

const mailer: Manifest<typeof worker> = {
  apiVersion: 'example.com/v1',
  kind: 'Worker',
  metadata: { name: 'mailer' },
  spec: { image: 'mailer:1', config: 'mail' },
};
const config = (level: string) => child(configMaps, { metadata: { name: 'mail' }, data: { LEVEL: level } });
const templateIn = ({ children }: World) => new ObjectSet(children).get(deployments, 'mailer')?.spec?.template;
const running = await settle(worker, await applyManifest(worker, mailer, { others: [config('info')] }));

test('a changed ConfigMap changes the pods', async () => {
  const changed = await settle(worker, { ...running, others: [config('debug')] });
  assert.ok(templateIn(running));
  assert.notDeepEqual(templateIn(changed), templateIn(running));
});

test('a missing one changes nothing, and shows in the status', async () => {
  const { children, parent } = await settle(worker, { ...running, others: [] });
  assert.deepEqual(children, running.children);
  assert.equal(parent.status?.conditions?.[0]?.reason, 'NotFound');
});

const options = { others: [config('info')], hints: { config: ['mail'] }, runs: 20 };
for (const { name, check } of properties(worker, options)) test(name, check);
