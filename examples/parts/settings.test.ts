import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ObjectSet, withSettings } from 'keelhook';
import { applyManifest, type Manifest, settle } from 'keelhook/testing';
import portal, { ingresses } from './settings.ts';

const shop: Manifest<typeof portal> = {
  apiVersion: 'example.com/v1',
  kind: 'Portal',
  metadata: { name: 'shop', namespace: 'sales' },
  spec: { service: 'web' },
};

test('by default there is no Ingress', async () => {
  const { parent, children } = await settle(portal, await applyManifest(portal, shop));
  assert.deepEqual([parent.status?.url, children], ['http://web.sales.svc', []]);
});

test('with a domain there is one', async () => {
  const exposed = withSettings(portal, { domain: 'example.org' });
  const { children } = await settle(exposed, await applyManifest(exposed, shop));
  assert.equal(new ObjectSet(children).get(ingresses, 'shop')?.spec?.rules?.[0]?.host, 'shop.sales.example.org');
});

test('a setting is checked like a spec', () => {
  assert.throws(() => withSettings(portal, { domain: 'https://example.org' }), /portal.domain: must match/);
});
