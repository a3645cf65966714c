import t from 'tap';
import { withInstallConfig, withRegistryPrefix } from '#dist/kit/contract/install-config.js';
import { hasPendingChange, hold } from '#dist/kit/kube/last-applied.js';
import { ObjectSet } from '#dist/kit/kube/objects.js';
import { taskJob } from '#dist/kit/workload/builders.js';
import { planWrites } from '#dist/model/apply.js';
import { operators } from '#dist/operators/index.js';
import { admit, stored, sync } from '#support/offline.js';
import { examplesOf } from '#support/paths.js';

const SITE = { registryPrefix: 'mirror.example.com/hub', pullSecrets: ['pull'] };
const operatorOf = (name, site) => ({ ...operators.find(({ definition }) => definition.name === name), site });
const applied = (parent, children) => planWrites(parent, [], children).map(({ object }) => object);
const imagesOf = ({ containers, initContainers = [] }) => [...initContainers, ...containers].map(({ image }) => image);

async function exampleOf(operator) {
  return stored((await admit(operator, examplesOf(operator)[0])).object);
}

t.test('the prefix replaces Docker Hub, and goes before any other registry', async (t) => {
  for (const [image, expected] of [
    ['redis:7', 'm.example/redis:7'],
    ['docker.io/hazelcast/hazelcast:5', 'm.example/hazelcast/hazelcast:5'],
    ['other.example/a/b@sha256:00', 'm.example/other.example/a/b@sha256:00'],
    ['other.example:5000/a:1', 'm.example/other.example-5000/a:1'],
    ['m.example/redis:7', 'm.example/redis:7'],
  ]) {
    t.equal(withRegistryPrefix(image, 'm.example'), expected);
  }
});

for (const name of ['presto', 'pravega', 'redis', 'hazelcast']) {
  await t.test(`${name}: every pod gets the image source, and then nothing is pending`, async (t) => {
    const [operator, plain] = [operatorOf(name, SITE), operatorOf(name, {})];
    const parent = await exampleOf(operator);
    const { children } = await sync(operator, parent);
    const workloads = children.filter(({ spec }) => spec?.template);
    t.ok(workloads.length > 0);
    for (const { spec } of workloads) {
      t.ok(imagesOf(spec.template.spec).every((image) => image.startsWith('mirror.example.com/hub/')));
      t.strictSame(spec.template.spec.imagePullSecrets, [{ name: 'pull' }]);
    }
    const live = applied(parent, children);
    t.strictSame(planWrites(parent, live, (await sync(operator, parent, { children: live })).children), []);

    const planned = (await sync(plain, parent)).children.find(({ spec }) => spec?.template);
    const observed = new ObjectSet(live).get(planned, planned.metadata.name);
    t.notOk(hasPendingChange(planned, observed));
    planned.spec.template.spec.containers[0].image = 'other:1';
    t.ok(hasPendingChange(planned, observed));
  });
}

t.test("Jobs, CronJobs and Pods get it too, after the user's own pull secrets", async (t) => {
  const spec = {
    imagePullSecrets: [{ name: 'own' }, { name: 'pull' }],
    initContainers: [{ image: 'a' }],
    containers: [{ image: 'b' }],
  };
  const sourced = (kind, body) =>
    withInstallConfig({ apiVersion: 'v1', kind, metadata: { name: 'x' }, spec: body }, SITE, new ObjectSet()).spec;
  for (const pod of [
    sourced('Pod', spec),
    sourced('Job', { template: { spec } }).template.spec,
    sourced('CronJob', { jobTemplate: { spec: { template: { spec } } } }).jobTemplate.spec.template.spec,
  ]) {
    t.strictSame(imagesOf(pod), ['mirror.example.com/hub/a', 'mirror.example.com/hub/b']);
    t.strictSame(pod.imagePullSecrets, spec.imagePullSecrets);
  }
});

t.test('with the ids left to the platform, a Job has none, and nothing is pending', async (t) => {
  const operator = operatorOf('redis', { runAs: 'platform' });
  const parent = await exampleOf(operator);
  const live = applied(parent, (await sync(operator, parent)).children);
  const planned = (await sync(operatorOf('redis', {}), parent)).children.find(({ spec }) => spec?.template);
  t.notOk(hasPendingChange(planned, new ObjectSet(live).get(planned, planned.metadata.name)));
  const job = taskJob({ metadata: { name: 'x' }, container: { name: 'x', image: 'x' }, limits: {} });
  const { securityContext } = withInstallConfig(job, operator.site, new ObjectSet(), parent).spec.template.spec;
  t.has(securityContext, { runAsUser: undefined, runAsNonRoot: true });
});

t.test('pods that a plan holds stay as they are when the image source changes', async (t) => {
  for (const before of [{}, { registryPrefix: 'old.example' }]) {
    const parent = await exampleOf(operatorOf('presto', before));
    const live = applied(parent, (await sync(operatorOf('presto', before), parent)).children);
    const observed = live.find(({ kind }) => kind === 'Deployment');
    const held = { ...hold(observed), spec: { ...hold(observed).spec, replicas: 9 } };
    t.equal(withInstallConfig(held, SITE, new ObjectSet(live)), held);
  }
});

t.test('outside --namespaces a parent is held, with no call to the cluster, and can be deleted', async (t) => {
  const parent = await exampleOf(operatorOf('pravega', {}));
  const children = applied(parent, (await sync(operatorOf('pravega', {}), parent)).children);
  const operator = operatorOf('pravega', { namespaces: ['other'] });
  const cluster = { get: () => Promise.reject(new Error('forbidden')) };
  const edited = { ...parent, spec: { ...parent.spec, debugLogging: true } };
  const reply = await sync(operator, edited, { children, cluster });
  t.strictSame(planWrites(parent, children, reply.children), []);
  t.equal(reply.status.conditions.find(({ type }) => type === 'Ready').reason, 'NamespaceNotServed');
  const deleted = stored(parent, { deletionTimestamp: '2026-01-01T00:00:00Z' });
  const { finalized, effects } = await sync(operator, deleted, { hook: 'finalize', children, cluster });
  t.strictSame({ finalized, effects }, { finalized: true, effects: [] });
});
