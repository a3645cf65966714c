import assert from 'node:assert/strict';
import { test } from 'node:test';
import { child, deployments } from 'keelhook';
import { admit } from 'keelhook/testing';
import policy from './sample.ts';

const namespaceLabels = { 'example.com/sample': 'enabled' };
const owned = child(deployments, { metadata: { name: 'web', labels: { 'example.com/team': 'shop' } } });
const unowned = child(deployments, { metadata: { name: 'web' } });

test('a Deployment with a team is admitted, and gets its creator', () => {
  const { allowed, object } = admit(policy, owned, { namespaceLabels, user: { username: 'deployer' } });
  assert.ok(allowed);
  assert.deepEqual(object.metadata.annotations, { 'example.com/created-by': 'deployer' });
});

test('one without a team is denied, unless it never had one', () => {
  assert.match(admit(policy, unowned, { namespaceLabels }).problems.join(), /team\]: is required/);
  assert.equal(admit(policy, unowned, { namespaceLabels, old: owned }).allowed, false);
  assert.equal(admit(policy, unowned, { namespaceLabels, old: unowned }).allowed, true);
});

test('a namespace that has not opted in is left alone', () => {
  assert.deepEqual(admit(policy, unowned).matched, []);
});
