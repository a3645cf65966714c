// Pod overrides and Service options, judged by the real kubectl and a real API server.
import { readFileSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import fc from 'fast-check';
import t from 'tap';
import { isProblem } from '#dist/kit/base/findings.js';
import { sortedJson } from '#dist/kit/base/json.js';
import { mergeTemplate } from '#dist/kit/pod/overrides/merge.js';
import { DRIVER } from '#support/drivers/index.js';
import { SEED } from '#support/inputs/arbitraries.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { podsWith } from '#support/lab/pods.js';
import { admit, sync } from '#support/offline.js';
import { roleOf, ROLES, SAMPLE_OVERRIDES, sidecar, SPREAD } from '#support/overrides.js';
import { POD_TYPES_FILE, podTypesText } from '#support/pod-types.js';
import { eventually, mustRun } from '#support/processes.js';
import { kubernetes } from '#support/programs.js';

const servers = roleOf('redis');
const SERVICE = { apiVersion: 'v1', kind: 'Service' };

async function workloadOf(role, manifest) {
  const { object } = await admit(role.operator, manifest);
  return object && role.workloadIn((await sync(role.operator, object)).children);
}

const some = (fields) => fc.record(fields, { requiredKeys: [] });
const one = (...values) => fc.constantFrom(...values);
/** A list of which each item merges, is new, or deletes; or one that replaces. */
const items = (...choices) =>
  fc
    .tuple(...choices.map((choice) => fc.option(choice, { nil: undefined, freq: 2 })))
    .map((all) => all.filter(Boolean));
const listOf = (key, merged, added, deleted) =>
  fc.oneof(
    items(merged, one(added), one({ [key]: deleted, $patch: 'delete' })),
    one([{ $patch: 'replace' }, added], null),
  );

/** Against the pods of Redis's servers. */
const patches = some({
  metadata: some({
    labels: one({ team: 'web' }, { 'app.kubernetes.io/name': null }, { $patch: 'replace', a: 'b' }, null),
    annotations: one({ a: '' }, { $patch: 'delete' }),
  }),
  spec: some({
    securityContext: one(
      ...[{ runAsUser: null, fsGroup: 5 }, { $patch: 'replace', runAsUser: 5 }, { $patch: 'delete' }, null],
      ...[{ $retainKeys: ['seccompProfile', 'runAsUser'], runAsUser: 7 }, { supplementalGroups: [2, 1] }],
    ),
    affinity: one({ nodeAffinity: {} }, { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [] } }),
    tolerations: one([{ key: 'other', operator: 'Exists' }], [], null),
    nodeSelector: one({ disk: null, zone: 'a' }, { disk: 'hdd' }),
    topologySpreadConstraints: one([SPREAD]),
    enableServiceLinks: one(true, null),
    volumes: listOf(
      'name',
      one(
        { name: 'runtime', emptyDir: { medium: 'Memory' } },
        { name: 'runtime', $retainKeys: ['name', 'hostPath'], hostPath: { path: '/run' } },
        { name: 'users', secret: { items: [{ key: 'a', path: 'b' }] } },
      ),
      { name: 'extra', emptyDir: {} },
      'config',
    ),
    containers: items(
      one(sidecar()),
      some({
        command: one(['other'], null),
        env: listOf('name', one({ name: 'COMPONENT', value: 'x' }), { name: 'TZ', value: 'UTC' }, 'POD_IP'),
        ports: items(one({ containerPort: 6379, hostPort: 6379 }), one({ containerPort: 1 })),
        volumeMounts: listOf(
          'mountPath',
          one({ mountPath: '/data', readOnly: true }),
          { name: 'a', mountPath: '/a' },
          '/run/redis',
        ),
        securityContext: one({ capabilities: { drop: ['NET_RAW'], add: ['CHOWN'] } }),
        readinessProbe: one({ periodSeconds: 1 }, { $patch: 'replace', tcpSocket: { port: 'redis' } }, { exec: null }),
      }).map((fields) => ({ name: 'redis', ...fields })),
    ),
  }),
});

/** kubectl puts new items first, and we put them last. */
const unordered = (template) =>
  JSON.parse(sortedJson(template), (key, value) =>
    /^(?:containers|volumes|env|ports|volumeMounts)$/.test(key) ? value.map(sortedJson).sort() : value,
  );

await t.test('overrides merge as kubectl patch merges', { skip: await kubernetes.install() }, async (t) => {
  const redis = { tolerations: [{ key: 'own', operator: 'Exists' }], nodeSelector: { disk: 'ssd' } };
  const workload = await workloadOf(servers, { ...servers.manifest, spec: { redis } });
  for (const template of fc.sample(patches, { seed: SEED, numRuns: 100 })) {
    const patch = JSON.stringify({ spec: { template } });
    const args = ['--kubeconfig', devNull, 'patch', '--local', '-f', '-', '-p', patch, '-o', 'json'];
    const theirs = JSON.parse(await mustRun(kubernetes.bin('kubectl'), args, { input: JSON.stringify(workload) }));
    const ours = mergeTemplate(workload.spec.template, JSON.parse(patch).spec.template);
    t.strictSame(
      [unordered(ours.template), ours.findings.filter(isProblem)],
      [unordered(theirs.spec.template), []],
      patch,
    );
  }
});

await t.test(`on a real API server, under ${DRIVER}`, { skip: await lacksControlPlane() }, async (t) => {
  const lab = await startLab(t, [...new Set(ROLES.map(({ operator }) => operator))]);
  const { api } = lab;
  await lab.startDriver();
  const inNamespace = (manifest, namespace) => ({ ...manifest, metadata: { ...manifest.metadata, namespace } });

  await t.test(
    "the table of pod types is the server's",
    { skip: process.env.KEELHOOK_TEST_KUBERNETES && 'another version' },
    async (t) => {
      const text = podTypesText(await api.send('GET', '/openapi/v3/api/v1'));
      if (process.env.UPDATE_SNAPSHOTS) writeFileSync(POD_TYPES_FILE, text);
      t.equal(readFileSync(POD_TYPES_FILE, 'utf8'), text);
    },
  );

  await t.test("each kind's pods get a sidecar and a spread constraint", async (t) => {
    const [, , , { spec: extras }] = SAMPLE_OVERRIDES;
    const overrides = {
      metadata: { labels: { team: 'web' } },
      spec: { ...extras, topologySpreadConstraints: [SPREAD] },
    };
    const parents = [];
    for (const manifest of new Set(ROLES.map((role) => role.manifest))) {
      const roles = ROLES.filter((role) => role.manifest === manifest);
      const namespace = await lab.createNamespace();
      const overridden = roles.reduce((base, role) => role.with(overrides, base), manifest);
      parents.push({ roles, namespace, parent: await api.create(inNamespace(overridden, namespace)) });
    }
    for (const { roles, namespace } of parents) {
      for (const { main } of roles) {
        const { spec } = await eventually(`a pod of ${main}`, async () =>
          (await podsWith(lab, namespace, { team: 'web' })).find((pod) => pod.spec.containers[0].name === main),
        );
        t.strictSame(
          [spec.containers.map(({ name }) => name), spec.topologySpreadConstraints],
          [[main, 'logs'], [SPREAD]],
        );
      }
    }
    const isWorkload = (write) => /statefulsets|deployments/.test(write);
    const { writes, syncs } = await lab.writesWhileSettled(parents.at(-1).parent, 2);
    t.strictSame([writes.filter(isWorkload), syncs > 0], [[], true]);
  });

  await t.test('kubectl apply adds overrides and options, and takes them away again', async (t) => {
    const namespace = await lab.createNamespace();
    const apply = (manifest) => lab.kubectl(['apply', '-n', namespace, '-f', '-'], JSON.stringify(manifest));
    const plain = { ...servers.manifest, spec: {} };
    const live = async (test) =>
      eventually('the children', async () => {
        const set = await api.get({ apiVersion: 'apps/v1', kind: 'StatefulSet' }, namespace, 'demo-redis');
        const service = await api.get(SERVICE, namespace, 'demo-redis');
        const seen = { pod: set?.spec.template.spec, service: service?.spec, labels: service?.metadata.labels };
        return set && service && test(seen) && seen;
      });
    await apply(plain);
    const before = await live(() => true);

    const securityContext = { $retainKeys: ['runAsNonRoot', 'seccompProfile'] };
    const options = { externalTrafficPolicy: 'Local', loadBalancerSourceRanges: ['10.0.0.0/8'] };
    const services = [{ name: 'master', type: 'LoadBalancer', nodePort: 30_079, labels: { team: 'web' }, ...options }];
    const edit = servers.with({ spec: { securityContext, containers: [sidecar()] } }, { ...plain, spec: { services } });
    t.match(await apply(edit), { code: 0, stderr: /Warning: spec.services\[0\].type: .* no password/ });
    const after = await live(({ pod, service }) => pod.containers.length === 2 && service.type === 'LoadBalancer');
    t.strictSame(Object.keys(after.pod.securityContext), securityContext.$retainKeys);
    t.has(after, { service: { ...options, ports: [{ nodePort: 30_079 }] }, labels: { team: 'web' } });

    const nulled = servers.with({ spec: { securityContext: { runAsUser: null } } }, plain);
    t.match(await apply(nulled), { code: 0, stderr: /runAsUser: has no effect, as kubectl apply drops a null/ });
    t.strictSame(await live(({ pod, service }) => pod.containers.length === 1 && service.type === 'ClusterIP'), before);

    const stored = await api.create({ ...nulled, metadata: { namespace, name: 'created' } }, '?dryRun=All');
    t.strictSame(stored.spec.redis.podOverrides, nulled.spec.redis.podOverrides, 'another client can store a null');
  });
});
