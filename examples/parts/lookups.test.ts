import assert from 'node:assert/strict';
import { test } from 'node:test';
import { child, configMaps } from 'keelhook';
import { applyManifest, type Manifest, settle } from 'keelhook/testing';
import pool from './lookups.ts';

const sized = (size: number): Manifest<typeof pool> => ({
  apiVersion: 'example.com/v1',
  kind: 'Pool',
  metadata: { name: 'seats' },
  spec: { size },
});
const limit = (maxSize: string) => [child(configMaps, { metadata: { name: 'pool-limits' }, data: { maxSize } })];

test('a pool must keep to the limit, and needs one', async () => {
  await assert.rejects(applyManifest(pool, sized(6), { others: limit('5') }), /must be 5 or less/);
  await assert.rejects(applyManifest(pool, sized(1)), /needs a number as maxSize/);
});

test('under a lowered limit, a pool still syncs and can shrink', async () => {
  const lowered = { ...(await applyManifest(pool, sized(5), { others: limit('5') })), others: limit('1') };
  assert.equal((await settle(pool, lowered)).parent.status?.size, 5);
  assert.equal((await settle(pool, await applyManifest(pool, sized(4), lowered))).parent.status?.size, 4);
});
