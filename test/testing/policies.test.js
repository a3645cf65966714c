import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { definePolicy, pods, problem, secrets } from 'keelhook';
import { admit } from 'keelhook/testing';
import t from 'tap';
import { fromJson, toJson } from '#dist/kit/base/exact-json.js';
import { importExample } from '#support/examples.js';
import { ROOT } from '#support/paths.js';
import { denyPods, stamp, throws } from '#support/policies.js';

const { default: injectSidecar } = await importExample('policies/inject-sidecar.ts');
const { default: denyLatest } = await importExample('policies/deny-latest.ts');

const podOf = (image, metadata) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'a', ...metadata },
  spec: { containers: [{ name: 'app', image }] },
});
const onPods = (name, rules) => definePolicy({ name, match: { resources: [pods] }, ...rules });

t.test('each example is under 100 lines', async (t) => {
  const folder = join(ROOT, 'examples', 'policies');
  for (const name of readdirSync(folder)) t.ok(readFileSync(join(folder, name), 'utf8').split('\n').length < 100, name);
});

t.test('the sidecar is injected once, and passes deny-latest', async (t) => {
  const pod = podOf('nginx:1', { labels: { 'example.com/ship-logs': 'true' } });
  const written = structuredClone(pod);
  const { allowed, object, matched } = admit([injectSidecar, denyLatest], pod);
  t.strictSame([allowed, matched], [true, ['deny-latest', 'inject-sidecar']]);
  t.equal(object.spec.initContainers[0].name, 'log-shipper');
  t.strictSame(admit(injectSidecar, object).object, object);
  t.strictSame(pod, written);
});

t.test('deny-latest reads tags, digests and ports', async (t) => {
  const images = {
    nginx: false,
    'nginx:latest': false,
    'r:5000/nginx': false,
    'r:5000/nginx:1': true,
    'nginx:latest-1': true,
    'nginx:latest@sha256:ab': true,
  };
  for (const [image, allowed] of Object.entries(images))
    t.equal(admit(denyLatest, podOf(image)).allowed, allowed, image);
  const finding = 'spec.containers[0].image: must have a tag other than latest, or a digest (policy deny-latest)';
  const updated = (from) => admit(denyLatest, podOf('nginx'), { old: podOf(from) });
  t.strictSame(updated('nginx:1').problems, [finding]);
  t.strictSame([updated('nginx').allowed, updated('nginx').warnings], [true, [finding]]);
});

t.test('the namespaces of the system, Keelhook and Metacontroller are exempt', async (t) => {
  const names = ['default', 'kube-system', 'kube-node-lease', 'keelhook', 'metacontroller', 'ops'];
  const denied = (options) => names.filter((namespace) => !admit(denyPods, podOf('a', { namespace }), options).allowed);
  t.strictSame(denied(), ['default', 'ops']);
  t.strictSame(denied({ keelhookNamespace: 'ops' }), ['default', 'keelhook']);
});

t.test('policies mutate by name, and all validate the result', async (t) => {
  const appending = (name) =>
    onPods(name, {
      mutate: ({ spec }) => void (spec.hostname = (spec.hostname ?? '') + name),
      validate: ({ spec, metadata }) => [problem([], `${spec.hostname} ${metadata.namespace}/${metadata.name}`)],
    });
  const { problems } = admit(['b', 'a'].map(appending), podOf('a', { name: undefined, generateName: 'web-' }));
  t.strictSame(problems, ['ab default/web-xxxxx (policy a)', 'ab default/web-xxxxx (policy b)']);
});

t.test('a rule sees a built-in object as the API server decodes it', async (t) => {
  let seen;
  const policy = definePolicy({
    name: 'p',
    match: { resources: [pods, secrets] },
    validate: (object) => void (seen = object),
  });
  admit(policy, { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a', labels: null }, stringData: { a: 'b' } });
  t.strictSame(seen, {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'a', namespace: 'default' },
    data: { a: 'Yg==' },
  });
  admit(policy, { ...podOf(), spec: { containers: [{ resources: { limits: { cpu: 0.5 } } }] } });
  t.equal(seen.spec.containers[0].resources.limits.cpu, '500m');
});

t.test('a custom resource passes through exactly', async (t) => {
  const spec = fromJson('{"list":[9007199254740993,null],"nothing":null,"empty":"","__proto__":{"a":[]}}');
  const { object } = admit(stamp, { apiVersion: 'example.com/v1', kind: 'Gadget', metadata: { name: 'a' }, spec });
  t.equal(toJson({ ...object.spec, 'seen/by~': undefined }), toJson(spec).replace('[', '["first",'));
});

t.test('a label that is no string is refused, and another version is not guessed at', async (t) => {
  const { problems } = admit(injectSidecar, podOf('a', { labels: { 'example.com/ship-logs': true } }));
  t.strictSame(problems, ['metadata.labels[example.com/ship-logs]: must be a string; quote it']);
  const { matched, warnings } = admit(stamp, { apiVersion: 'example.com/v2', kind: 'Gadget', metadata: { name: 'a' } });
  t.strictSame(matched, []);
  t.match(warnings.join(), 'only the API server can convert it to example.com/v1');
});

t.test("a rule's own error reaches the test, and so does a misuse", async (t) => {
  const secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'a', labels: { policy: 'throws' } },
    stringData: { password: 'x' },
  };
  t.throws(() => admit(throws, secret), { name: 'TypeError', message: 'cannot use x' });
  t.throws(() => admit(denyPods, podOf('a'), { operation: 'UPDATE' }), { message: 'an UPDATE needs `old`' });
  t.throws(() => admit(denyPods.definition, podOf('a')), { message: 'give what definePolicy() returns' });
});
