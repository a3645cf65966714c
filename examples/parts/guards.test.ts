import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ObjectSet, persistentVolumeClaims } from 'keelhook';
import { applyManifest, settle } from 'keelhook/testing';
import volume, { sizeGuard } from './guards.ts';

async function claimOf(size: string) {
  const manifest = { apiVersion: 'example.com/v1', kind: 'Volume', metadata: { name: 'data' }, spec: { size } };
  const { children } = await settle(volume, await applyManifest(volume, manifest));
  return new ObjectSet(children).get(persistentVolumeClaims, 'data') ?? assert.fail('there is no PVC');
}

const [small, large] = [await claimOf('1Gi'), await claimOf('2Gi')];
const codesFor = (updated: object) => [...sizeGuard.validate(updated, small)].map(({ code }) => code);

test('resizing the PVC by hand is denied', () => {
  assert.deepEqual(codesFor({ ...small, spec: large.spec }), ['Forbidden']);
});

test("the plan's own update passes, and so does binding the PVC", () => {
  assert.deepEqual(codesFor(large), []);
  assert.deepEqual(codesFor({ ...small, spec: { ...small.spec, volumeName: 'disk-1' } }), []);
});
