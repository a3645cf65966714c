import t from 'tap';
import { hashOf } from '#dist/kit/base/hash.js';
import { canonicalChild } from '#dist/kit/kube/canonical-child.js';
import { parseImage } from '#dist/kit/kube/image.js';
import { hold, isOversized, LAST_APPLIED, lastAppliedBytes, MAX_CHILD_BYTES } from '#dist/kit/kube/last-applied.js';
import { configMap } from '#support/widget.js';

const podSpec = (spec) => canonicalChild({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'p' }, spec }).spec;

t.test('values that the API server drops are dropped', async (t) => {
  const container = {
    args: [],
    env: [{ name: 'A', value: '' }, undefined, null],
    resources: { limits: {} },
    tty: false,
  };
  t.strictSame(podSpec({ affinity: null, hostNetwork: false, nodeSelector: {}, containers: [container] }), {
    containers: [{ env: [{ name: 'A' }], resources: {} }],
  });
});

t.test('empty values that mean something stay', async (t) => {
  const spec = {
    enableServiceLinks: false,
    terminationGracePeriodSeconds: 0,
    nodeSelector: { role: '', limits: '1000m' },
    volumes: [{ emptyDir: {} }, { ephemeral: { volumeClaimTemplate: { spec: { storageClassName: '' } } } }],
    containers: [{ args: [''] }],
  };
  t.strictSame(podSpec(spec), spec);
  const file = { ...configMap('c'), data: { empty: '', readOnly: '' } };
  t.strictSame(canonicalChild(file), file);
});

t.test('quantities are canonical', async (t) => {
  const { containers, volumes } = podSpec({
    containers: [{ resources: { requests: { cpu: '1000m' }, limits: { cpu: 2, memory: '1024Mi' } } }],
    volumes: [{ emptyDir: { sizeLimit: '0.5Gi' } }],
  });
  t.strictSame(containers[0].resources, { requests: { cpu: '1' }, limits: { cpu: '2', memory: '1Gi' } });
  t.equal(volumes[0].emptyDir.sizeLimit, '512Mi');
});

t.test('a custom resource loses only its nulls', async (t) => {
  const child = {
    apiVersion: 'example.com/v1',
    kind: 'X',
    metadata: { name: 'x' },
    spec: { a: '', b: [], limits: { c: '1000m' } },
  };
  t.strictSame(canonicalChild({ ...child, spec: { ...child.spec, d: null, b: [null] } }), child);
});

t.test('hold returns what was last applied, or else only the identity', async (t) => {
  const applied = configMap('c', { namespace: 'n', labels: { a: 'b' } });
  const observed = (annotation) =>
    configMap('c', { namespace: 'n', resourceVersion: '9', annotations: { [LAST_APPLIED]: annotation } });
  const identity = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'c', namespace: 'n' } };
  t.strictSame(hold(observed(JSON.stringify(applied))), applied);
  for (const broken of [undefined, '{', 'null', '[]']) t.strictSame(hold(observed(broken)), identity, String(broken));
  t.strictSame(
    hold(observed('{"kind":"Secret","metadata":{"name":"other"}}')),
    identity,
    'a tampered one cannot rename it',
  );
});

t.test("a child's size counts what Go escapes", async (t) => {
  t.equal(lastAppliedBytes({ a: '<é>' }), '{"a":"\\u003cé\\u003e"}'.length + 1);
});

t.test('a child is oversized from the first byte past the limit, whatever it is made of', async (t) => {
  const fillings = {
    'escaped by Go': '<'.repeat(43_000),
    'escaped by JSON': '\u0001'.repeat(43_000),
    'lone surrogates': '\ud800'.repeat(43_000),
    keys: { ['&'.repeat(43_000)]: true },
    numbers: Array(9_900).fill(-0.0000012345678901234567),
    integers: Array(12_300).fill(-(2n ** 63n)),
    'empty things': Array(28_800).fill([{}, '']).flat(),
  };
  for (const [name, filling] of Object.entries(fillings)) {
    const child = { filling };
    const spare = MAX_CHILD_BYTES - lastAppliedBytes(child);
    t.strictSame([isOversized(child, spare), isOversized(child, spare + 1)], [false, true], name);
  }
});

t.test('a hash ignores key order, and is the plain SHA-256 of the sorted JSON', async (t) => {
  t.equal(hashOf({ b: [1], a: 'x' }), hashOf({ a: 'x', b: [1] }));
  t.equal(hashOf({}), '44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
});

t.test("a registry's port is not a tag", async (t) => {
  t.same(parseImage('host:5000/a/b'), { repository: 'host:5000/a/b', digest: undefined });
  t.same(parseImage('host:5000/a/b:1@sha256:ff'), { repository: 'host:5000/a/b', tag: '1', digest: 'sha256:ff' });
});

t.test("an empty string in a map of the user's stays", async (t) => {
  const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 's' }, spec: { selector: { a: '', b: 'c' } } };
  t.strictSame(canonicalChild(service), service);
  const volumes = [{ csi: { volumeAttributes: { prefix: '' } } }, { flexVolume: { options: { mode: '' } } }];
  t.strictSame(podSpec({ volumes }), { volumes });
});
