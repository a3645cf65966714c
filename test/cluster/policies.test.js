import { join } from 'node:path';
import { admit } from 'keelhook/testing';
import t from 'tap';
import { ANY_PORTS, keelhook, serve } from '#support/cli.js';
import { exampleFile } from '#support/examples.js';
import { Api } from '#support/lab/api.js';
import { lacksControlPlane, startEmptyLab } from '#support/lab/index.js';
import { installMetacontroller, openCrd } from '#support/lab/metacontroller.js';
import { podsWith } from '#support/lab/pods.js';
import { ROOT } from '#support/paths.js';
import { clusterRoles, leases, namespaces, nodes, witnesses } from '#support/policies.js';
import { eventually } from '#support/processes.js';

const FILES = [
  ...['inject-sidecar', 'deny-latest', 'protect-from-deletion'].map((name) => exampleFile(`policies/${name}.ts`)),
  join(ROOT, 'test', 'support', 'policies.js'),
].map((file) => `--operator=${file}`);

const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const objectOf = ({ apiVersion, kind }, metadata, rest) => ({ apiVersion, kind, metadata, ...rest });
const podOf = (metadata, image = 'nginx:1.27') =>
  objectOf(
    { apiVersion: 'v1', kind: 'Pod' },
    { namespace: 'default', ...metadata },
    { spec: { containers: [{ name: 'app', image }] } },
  );

function deploymentOf(namespace, name, image = 'nginx:1.27') {
  const template = { metadata: { labels: { name } }, spec: podOf({}, image).spec };
  const spec = { selector: { matchLabels: { name } }, template };
  return objectOf({ apiVersion: 'apps/v1', kind: 'Deployment' }, { namespace, name }, { spec });
}

await t.test('policies on a real API server', { skip: await lacksControlPlane() }, async (t) => {
  const lab = await startEmptyLab(t);
  const { api } = lab;
  const certs = join(lab.state, 'certs');
  await keelhook(['certs', `--cert-dir=${certs}`]);
  const access = ['--host=127.0.0.1', `--cert-dir=${certs}`, `--token-file=${join(certs, 'token')}`];
  const service = await serve([...ANY_PORTS, ...access, '--drain-seconds=0', ...FILES]);
  t.teardown(() => service.stop());
  const target = [`--admission-url=https://127.0.0.1:${service.ports.admission}`, `--ca-file=${join(certs, 'ca.crt')}`];
  const manifests = (...flags) => lab.manifests(...FILES, ...flags);

  /** Replaces the webhooks. The API server loads each configuration some time later, so a mark in it is awaited. */
  let registrations = 0;
  async function register(names, ...flags) {
    const { items } = JSON.parse(
      await manifests(`--operators=${names}`, '--only=webhooks', '--output=json', ...target, ...flags),
    );
    for (const configuration of items) {
      const mark = `mark-${++registrations}`;
      const rules = [{ apiGroups: [''], apiVersions: ['v1'], resources: ['podtemplates'], operations: ['CREATE'] }];
      const clientConfig = { url: `https://127.0.0.1:${service.ports.admission}/no-such-route` };
      const objectSelector = { matchLabels: { mark } };
      const marker = { name: 'mark.example.com', sideEffects: 'None', admissionReviewVersions: ['v1'] };
      configuration.webhooks.push({ ...marker, rules, clientConfig, objectSelector });
      await lab.mustKubectl(['apply', '--server-side', '-f', '-'], configuration);
      const probe = objectOf(
        { apiVersion: 'v1', kind: 'PodTemplate' },
        { namespace: 'default', name: mark, labels: { mark } },
        { template: { spec: podOf().spec } },
      );
      await eventually(mark, () =>
        api.create(probe, '?dryRun=All').then(
          () => false,
          ({ message }) => message.includes(marker.name),
        ),
      );
    }
  }

  /** Has every right, whoever it is. */
  function as(username, group) {
    const client = new Api(lab.plane.access);
    const groups = ['system:masters', ...(group ? [group] : [])];
    Object.assign(client.options.headers, api.options.headers, {
      'impersonate-user': username,
      'impersonate-group': groups,
    });
    t.teardown(() => client.close());
    return Object.assign(client, { user: { username, groups } });
  }

  const legacy = await api.create(podOf({ name: 'legacy' }, 'nginx'));
  await api.create(openCrd('example.com', 'v1', 'Gadget'));
  await register('inject-sidecar,deny-latest,protect-from-deletion,stamp,throws,throws-ignored');

  await t.test('the sidecar goes once into each pod that asks for it', async (t) => {
    const labels = { 'example.com/ship-logs': 'true' };
    const deployment = deploymentOf('default', 'shipping');
    Object.assign(deployment.spec.template.metadata.labels, labels);
    await api.create(deployment);
    const pod = await eventually('its pod', async () => (await podsWith(lab, 'default', labels))[0]);
    t.has(pod.spec.initContainers, [{ name: 'log-shipper', restartPolicy: 'Always' }]);
    t.equal(pod.spec.containers[0].volumeMounts.at(-1).mountPath, '/var/log/app');
    const copy = await api.create({ ...podOf({ name: 'copy', labels }), spec: pod.spec });
    const names = ({ spec }) =>
      [spec.initContainers, spec.volumes, spec.containers[0].volumeMounts].map((list) => list.map(({ name }) => name));
    t.strictSame(names(copy), names(pod));
    t.equal((await api.create(podOf({ name: 'plain' }))).spec.initContainers, undefined);
  });

  await t.test('latest is denied on create and on update', async (t) => {
    t.match(await lab.kubectl(['run', 'floating', '--image=nginx:latest']), {
      code: 1,
      stderr:
        /Forbidden.*"deny-latest.policy.keelhook" denied the request: spec.containers\[0\].image: must have a tag/,
    });
    await t.rejects(api.create(deploymentOf('default', 'floating', 'example.com:5000/nginx')), { status: 403 });
    await api.create(podOf({ name: 'pinned' }));
    await api.create(deploymentOf('default', 'pinned'));
    for (const object of ['pod/pinned', 'deployment/pinned']) {
      t.match(await lab.kubectl(['set', 'image', object, 'app=nginx:latest']), { code: 1, stderr: 'must have a tag' });
      t.match(await lab.kubectl(['set', 'image', object, 'app=nginx:1.28']), { code: 0 });
    }
    const labelled = await lab.kubectl(['label', 'pod', legacy.metadata.name, 'a=b']);
    t.match(labelled, { code: 0, stderr: 'Warning: spec.containers[0].image: must have a tag' });
  });

  await t.test('a deletion is denied, by user, alone or in a collection', async (t) => {
    const claim = (name, labels) =>
      api.create(
        objectOf(
          { apiVersion: 'v1', kind: 'PersistentVolumeClaim' },
          { namespace: 'default', name, labels, finalizers: ['example.com/keep'] },
          { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } } },
        ),
      );
    const labels = { 'example.com/protected': 'yes' };
    await api.delete(await claim('open'));
    const kept = await claim('kept', labels);
    const denial = { status: 403, message: /only example.com:storage-admins may delete this/ };
    await t.rejects(api.delete(kept), denial);
    await t.rejects(api.send('DELETE', await api.path(kept, 'default')), denial);
    await t.rejects(api.delete(await api.create(objectOf(namespaces, { name: 'kept', labels }))), denial);
    await t.rejects(api.patch(kept, { metadata: { labels: null } }), { status: 403 });
    t.equal((await api.reread(kept)).metadata.deletionTimestamp, undefined);
    await as('ann', 'example.com:storage-admins').delete(kept);
    await t.resolves(api.delete(kept), 'a deletion that was admitted can be repeated');
    await api.patch(kept, { metadata: { finalizers: null } });
    t.equal(await api.reread(kept), undefined);
  });

  await t.test('a rule sees the request, and what it leaves alone is stored exactly', async (t) => {
    await lab.awaitCrds();
    const odd = '"":{"a/b~0":[null]},"__proto__":{"toJSON":"x"},"big":9223372036854775807,"count":1';
    const text = `{"apiVersion":"example.com/v1","kind":"Gadget","metadata":{"name":"g"},"spec":{${odd},"list":[9007199254740993],"nothing":null}}`;
    const path = '/apis/example.com/v1/namespaces/default/gadgets';
    const create = (query) => lab.mustKubectl(['create', '--raw', path + query, '-f', '-'], text);
    const expected = (dryRun) =>
      `"spec":{${odd},"list":["first",9007199254740993],"nothing":null,` +
      `"seen/by~":{"dryRun":${dryRun},"operation":"CREATE","username":"admin"}}`;
    t.match(await create('?dryRun=All'), expected(true));
    await create('');
    t.match(await lab.mustKubectl(['get', '--raw', `${path}/g`]), expected(false));
    const { spec } = await as('ann').patch(JSON.parse(text.replace('"g"', '"g","namespace":"default"')), {
      spec: { count: 2 },
    });
    t.strictSame(spec['seen/by~'], { before: 1, dryRun: false, operation: 'UPDATE', username: 'ann' });
  });

  await t.test('a rule that throws fails the write or is skipped, and leaks nothing', async (t) => {
    const create = (policy) =>
      lab.kubectl(
        ['create', '-f', '-'],
        objectOf(
          { apiVersion: 'v1', kind: 'Secret' },
          { name: policy, labels: { policy } },
          { stringData: { password: 'hunter2' } },
        ),
      );
    const [failed, skipped] = [await create('throws'), await create('throws-ignored')];
    t.match(failed, { code: 1, stderr: 'validate of the policy throws failed: unexpected TypeError' });
    t.match(skipped, { code: 0, stderr: /Warning: .*unexpected TypeError; it was skipped/ });
    const line = await eventually('the log', () => service.logs().find(({ policy }) => policy === 'throws'));
    t.match(line.stack[0], 'policies.js');
    t.notMatch(failed.stderr + skipped.stderr + service.stderr, /hunter2|aHVudGVyMg/);
  });

  await t.test('the test kit calls the same policies as the API server', async (t) => {
    const places = {
      production: { stage: 'production' },
      unlabelled: {},
      ops: {},
      engine: {},
      'kube-system': {},
      'kube-node-lease': {},
    };
    const paints = { red: { colour: 'red' }, bare: {} };
    const homes = Object.entries(places);
    for (const [name, labels] of homes.slice(0, 4)) await api.create(objectOf(namespaces, { name, labels }));
    const subjects = [
      ...Object.entries(paints).flatMap(([name, labels]) => [
        ...homes.flatMap(([namespace]) =>
          [CONFIG_MAP, leases].map((type) => objectOf(type, { namespace, name, labels })),
        ),
        ...[nodes, clusterRoles].map((type) => objectOf(type, { name, labels })),
      ]),
    ];
    for (const subject of subjects) await api.create(subject);
    subjects.push(...homes.slice(0, 4).map(([name, labels]) => objectOf(namespaces, { name, labels })));
    await register(
      witnesses.map(({ definition }) => definition.name),
      '--namespace=ops',
      '--metacontroller-namespace=engine',
    );

    const clients = [
      as('ann'),
      as('system:node:n', 'system:nodes'),
      as('system:apiserver'),
      as('system:kube-scheduler'),
    ];
    const repainted = (object) => {
      const labels = { colour: object.metadata.labels.colour ? 'blue' : 'red', stage: 'test' };
      return { ...object, metadata: { ...object.metadata, labels } };
    };
    const outcomes = { real: [], offline: [] };
    async function compare(client, object, options, send) {
      await send();
      const namespaceLabels = places[object.metadata.namespace];
      const placement = { keelhookNamespace: 'ops', metacontrollerNamespace: 'engine' };
      const { warnings } = admit(witnesses, object, { ...options, ...placement, namespaceLabels, user: client.user });
      const request = `${client.user.username} ${options.operation} ${object.kind} ${JSON.stringify(object.metadata)}`;
      const called = (text = '') => `${request}: ${(text.match(/(?<=called:)[\w-]+/g) ?? []).sort()}`;
      outcomes.real.push(called(client.lastWarnings));
      outcomes.offline.push(called(warnings.join()));
    }
    for (const [index, old] of subjects.entries()) {
      const fresh = { ...old, metadata: { ...old.metadata, name: `${old.metadata.name}-2` } };
      const edited = repainted(old);
      // Who asks matters only outside namespaces, so a few namespaced objects are enough to show that.
      for (const client of old.metadata.namespace === undefined || index < 2 ? clients : [clients[0]]) {
        await compare(client, fresh, { operation: 'CREATE' }, () => client.create(fresh, '?dryRun=All'));
        await compare(client, edited, { operation: 'UPDATE', old }, () =>
          client.patch(old, { metadata: edited.metadata }, '?dryRun=All'),
        );
        await compare(client, old, { operation: 'DELETE' }, () => client.delete(old, { dryRun: ['All'] }));
      }
    }
    t.strictSame(outcomes.offline, outcomes.real);
    const sets = new Set(outcomes.real.map((line) => line.split(': ').at(-1)));
    t.ok(sets.size > 10 && sets.has(''), 'the requests differ in whom they reach');
    t.ok(
      [...sets].some((set) => set.includes('painted')),
      'a selector sees an earlier mutation',
    );
  });

  await t.test('with every pod denied, those of Keelhook, Metacontroller and the system are created', async (t) => {
    await register('deny-pods');
    await t.rejects(api.create(podOf({ name: 'mine' })), { status: 403 });
    const mine = await api.create(deploymentOf('default', 'mine'));
    await lab.until(mine, 'its failure', ({ status }) => JSON.stringify(status).includes('no pod is allowed'));

    await lab.mustKubectl(
      ['apply', '-f', '-'],
      await manifests('--operators=deny-pods', '--only=namespace,rbac,service'),
    );
    await installMetacontroller(lab, 'example.com/metacontroller:v4.17.2');
    await api.create(deploymentOf('kube-system', 'dns'));
    for (const namespace of ['keelhook', 'metacontroller', 'kube-system']) {
      t.ok(await eventually(namespace, async () => (await podsWith(lab, namespace, {})).length > 0), namespace);
    }
  });

  await t.test('with the service down and all else denied, the cluster and Keelhook can come back', async (t) => {
    const selection = 'deny-all,deny-pods,presto';
    await register(selection);
    await t.rejects(api.create(objectOf(clusterRoles, { name: 'keelhook-mine' })), { status: 403 });
    await t.rejects(api.create(objectOf(nodes, { name: 'mine' })), { status: 403 });
    await service.stop();
    await t.rejects(api.create(podOf({ name: 'mine' })), { status: 500 });

    const kubelet = as('system:node:new', 'system:nodes');
    await t.resolves(kubelet.create(objectOf(nodes, { name: 'new' })), 'a node joins');
    await t.resolves(kubelet.create(objectOf(leases, { namespace: 'kube-node-lease', name: 'new' })), 'and reports');
    const parts = await manifests(`--operators=${selection}`, '--only=namespace,crds,rbac,service');
    t.match(await lab.kubectl(['apply', '--server-side', '--force-conflicts', '-f', '-'], parts), { code: 0 });
    const earlier = (await podsWith(lab, 'keelhook', {})).map(({ metadata }) => metadata.uid);
    await lab.mustKubectl(['delete', 'pods', '--all', '-n', 'keelhook', '--wait=false']);
    const isNew = ({ metadata }) => !earlier.includes(metadata.uid);
    t.ok(await eventually('a new pod', async () => (await podsWith(lab, 'keelhook', {})).some(isNew)));
  });
});
