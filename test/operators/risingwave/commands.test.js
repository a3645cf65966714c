import { join } from 'node:path';
import t from 'tap';
import { customResourceDefinition } from '#dist/manifests/crd.js';
import { keelhook } from '#support/cli.js';
import { EXAMPLES, needsUpstream, readObjects, upstream } from '#support/paths.js';
import { risingWave, risingWaveScaleView, scaleView } from '#support/risingwave/index.js';

const items = async (args) => JSON.parse((await keelhook([...args, '-o', 'json'])).stdout).items;
const check = (...objects) =>
  keelhook(['check', '-'], { input: objects.map((object) => JSON.stringify(object)).join('\n---\n') });

t.test("check finds the target among its input, in the view's namespace", async (t) => {
  t.equal((await check(scaleView(), risingWave())).code, 0);
  const { code, stdout, stderr } = await check(scaleView(), risingWave(undefined, { namespace: 'elsewhere' }));
  t.match([code, stdout + stderr], [1, /:1:\d+: error: spec.targetRef: target risingwave not found/]);
});

t.test('render shows the lock and its split, and no children', async (t) => {
  const file = join(EXAMPLES, 'risingwave-spot.yaml');
  const [effect, ...rest] = await items(['render', '--effects', file]);
  t.has(effect, { type: 'patch', name: 'orders', subresource: 'status' });
  t.strictSame(effect.change.merge.status.scaleViews[0].groupLocks, [
    { name: 'steady', replicas: 1 },
    { name: 'spot' },
  ]);
  t.strictSame([rest, await items(['render', file])], [[], []]);
});

t.test("by default RisingWave's CRD for the view is left alone; the settings change what is installed", async (t) => {
  const installed = async (...flags) => {
    const all = await items(['manifests', '--operators=risingwave', '--only=crds,webhooks,controllers', ...flags]);
    const mutating = all.find(({ kind }) => kind === 'MutatingWebhookConfiguration');
    return [all.map(({ kind }) => kind), mutating.webhooks[0].rules[0].operations];
  };
  const always = ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration', 'DecoratorController'];
  t.strictSame(await installed(), [always, ['CREATE', 'UPDATE']]);
  t.strictSame(await installed('--set=risingwave.mutateCreate=false'), [always, ['UPDATE']]);
  t.strictSame((await installed('--set=risingwave.crd=true'))[0], ['CustomResourceDefinition', ...always]);
});

t.test("RisingWave's samples", needsUpstream, async (t) => {
  const sample = (name) => keelhook(['check', upstream('risingwave', 'samples', name)]);
  t.equal((await sample('sv-example-frontend.yaml')).code, 0);
  const { code, stdout, stderr } = await sample('sv-spot-compactor.yaml');
  t.match([code, stdout + stderr], [1, 'no RisingWave "sv-spot"'], 'this one names a target that it does not have');
});

t.test('our CRD has the names, columns, subresources and fields of the original', needsUpstream, async (t) => {
  const fields = (node) => ({
    type: node.type,
    keys: node['x-kubernetes-list-map-keys'],
    items: node.items && fields(node.items),
    properties: Object.fromEntries(Object.entries(node.properties ?? {}).map(([name, inner]) => [name, fields(inner)])),
  });
  const outline = ({ spec: { versions, ...spec } }) => ({
    ...spec,
    versions: versions.map(({ schema, ...version }) => ({ ...version, schema: fields(schema.openAPIV3Schema) })),
  });
  const [theirs] = readObjects(
    upstream('risingwave', 'crds', 'risingwave.risingwavelabs.com_risingwavescaleviews.yaml'),
  );
  t.strictSame(outline(customResourceDefinition(risingWaveScaleView)), outline(theirs));
});
