import t from 'tap';
import { customize } from '#dist/hooks/customize.js';
import { readParent } from '#dist/kit/contract/parent.js';
import { lastApplied } from '#dist/kit/kube/last-applied.js';
import { settle } from '#dist/model/settle.js';
import { stored, sync } from '#support/offline.js';
import { conditionOf, configHash, presto, prestoCluster } from '#support/presto/index.js';
import { configMap, secret } from '#support/widget.js';

const SPEC = {
  env: [{ name: 'A', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } }],
  envFrom: [{ configMapRef: { name: 'settings' } }, { secretRef: { name: 'extra', optional: true } }],
  catalogSecrets: ['catalogs'],
};
const PRESENT = {
  db: secret('db', { password: 'hunter2' }),
  settings: configMap('settings', { namespace: 'default' }),
  catalogs: secret('catalogs', { 'a.properties': 'connector.name=x' }),
};
const related = (changes) => Object.values({ ...PRESENT, ...changes }).filter(Boolean);
const syncWith = (changes, { spec = SPEC, metadata, children } = {}) =>
  sync(presto, prestoCluster(spec, metadata), { related: related(changes), children });
const hashWith = async (...args) => configHash((await syncWith(...args)).child('Deployment', 'p1-coordinator'));

t.test('only what the spec names is asked for', async (t) => {
  const rulesFor = (spec) =>
    customize(presto, readParent(presto, stored(prestoCluster(spec)))).relatedResources.filter(
      ({ resource }) => resource !== 'pods',
    );
  t.strictSame(
    rulesFor(SPEC).map(({ resource, names }) => [resource, names]),
    [
      ['secrets', ['catalogs', 'db', 'extra']],
      ['configmaps', ['settings']],
    ],
  );
  t.strictSame(rulesFor({}), []);
});

t.test('the hash follows the data that pods read, and is salted', async (t) => {
  const before = await hashWith({});
  t.not(await hashWith({ db: secret('db', { password: 'new' }) }), before);
  t.not(await hashWith({ settings: { ...PRESENT.settings, data: {} } }), before);
  t.not(await hashWith({ catalogs: secret('catalogs') }), before);
  t.not(await hashWith({ extra: secret('extra') }), before);
  t.not(await hashWith({}, { metadata: { uid: 'another' } }), before);
  t.equal(await hashWith({ db: secret('db', { password: 'hunter2', unused: 'x' }) }), before);
});

t.test('no Secret data is in a reply', async (t) => {
  t.notMatch(JSON.stringify((await syncWith({})).reply), /hunter2|aHVudGVyM/);
});

t.test('Ready names what is missing', async (t) => {
  const ready = async (changes) => conditionOf((await syncWith(changes)).status, 'Ready');
  t.match(await ready({ catalogs: undefined }), {
    status: 'False',
    reason: 'SecretMissing',
    message: 'Secret catalogs',
  });
  t.match(await ready({ db: secret('db') }), { reason: 'SecretMissing', message: 'key password of Secret db' });
  t.match(await ready({ settings: undefined }), { reason: 'ConfigMapMissing', message: 'ConfigMap settings' });
  t.equal((await ready({})).reason, 'CoordinatorUnavailable', 'an optional one is not missed');
});

t.test('while a Secret is missing, only the number of workers changes', async (t) => {
  const { children } = await settle(presto, { parent: stored(prestoCluster(SPEC)), children: [], others: related() });
  const spec = { ...SPEC, workers: 5, image: 'prestodb/presto:0.294', coresite: { a: '' }, serviceType: 'NodePort' };
  const held = await settle(presto, {
    parent: stored(prestoCluster(spec)),
    children,
    others: related({ db: undefined }),
  });
  const expected = children.map(lastApplied);
  expected.find(({ kind, metadata }) => kind === 'Deployment' && metadata.name === 'p1-worker').spec.replicas = 5;
  t.strictSame(held.children.map(lastApplied), expected);
});

t.test('a Deployment with no record of what was applied keeps its hash, or else its whole template', async (t) => {
  const { children } = await syncWith({});
  t.equal(await hashWith({ db: undefined }, { children }), await hashWith({}));
  const inherited = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'p1-worker', namespace: 'default' },
    spec: { template: {} },
  };
  t.strictSame((await syncWith({ db: undefined }, { children: [inherited] })).child('Deployment', 'p1-worker').spec, {
    replicas: 2,
  });
});
