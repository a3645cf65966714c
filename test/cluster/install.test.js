// With no node, pods stay Pending. test/full/in-cluster.test.js runs them.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { createAuthority, issueServingCertificate } from '#dist/pki/certificates.js';
import { keelhook } from '#support/cli.js';
import { lacksControlPlane, startEmptyLab } from '#support/lab/index.js';
import { installMetacontroller, openCrd } from '#support/lab/metacontroller.js';
import {
  createOriginal,
  originalPravega,
  originalPravegaChildren,
  originalPravegaStatus,
} from '#support/lab/originals.js';
import { markReady, podsWith } from '#support/lab/pods.js';
import { parseObjects, ROOT, scratch } from '#support/paths.js';
import { eventually } from '#support/processes.js';

const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };
const CONTROLLER = { apiVersion: 'metacontroller.k8s.io/v1alpha1', kind: 'CompositeController' };

await t.test('install and doctor on a real API server', { skip: await lacksControlPlane() }, async (t) => {
  const lab = await startEmptyLab(t);
  const { api } = lab;
  const stranger = await createAuthority(new Date());
  const install = (...flags) => lab.admin('install', ...flags);
  const secret = (name) => api.get(SECRET, 'keelhook', `keelhook-${name}`);
  const credentials = () => Promise.all(['ca', 'tls', 'token'].map(async (name) => (await secret(name)).data));
  const writes = () =>
    lab.plane
      .writes()
      .filter(({ userAgent, requestURI }) => userAgent === 'keelhook' && !/dryRun|accessreviews/.test(requestURI));
  const hookUrl = async () =>
    (await api.get(CONTROLLER, undefined, 'keelhook-prestoclusters')).spec.hooks.sync.webhook.url;
  const may = async (user, ...question) =>
    (await lab.kubectl(['auth', 'can-i', `--as=${user}`, ...question])).code === 0;
  /** The failures, but for the two that follow from no pod running. */
  const failures = async () =>
    JSON.parse((await lab.admin('doctor', '-o', 'json')).stdout).filter(
      ({ result, check }) => result === 'failed' && check !== 'Service' && check !== 'Webhooks',
    );

  await t.test('without Metacontroller, install changes nothing and doctor names it', async (t) => {
    t.match(await install(), { code: 1, stderr: /nothing was changed:\n- Metacontroller is missing/ });
    t.match(await lab.admin('doctor'), {
      code: 1,
      stdout: /failed +Metacontroller: Metacontroller is missing.*\n +Remedy: Install/,
    });
    const set = await installMetacontroller(lab, 'example.com/metacontroller:v4.15.0');
    t.match(await install(), { code: 1, stderr: 'There is no image to run' });
    t.match(await install(), { code: 1, stderr: 'v4.15.0 cannot call hooks with a CA and a token' });
    t.strictSame(writes(), []);
    await lab.mustKubectl([
      'set',
      'image',
      '-n',
      'metacontroller',
      'sts/metacontroller',
      '*=example.com/metacontroller:v4.17.2',
    ]);
    await lab.mustKubectl(['delete', 'pods', '-n', 'metacontroller', '--all']);
    await lab.until(set, 'its pods', ({ status }) => markReady(lab, 'metacontroller') && status.readyReplicas === 2);
  });

  let original;
  await t.test("another operator's CRD takes --replace-crds, and its children adopt", async (t) => {
    const crd = await api.create(openCrd('pravega.pravega.io', 'v1alpha1', 'PravegaCluster'));
    await lab.awaitCrds();
    original = await createOriginal(
      lab,
      (metadata) => originalPravega(true, metadata),
      originalPravegaChildren,
      originalPravegaStatus,
    );
    t.match(await install(), { code: 1, stderr: "The CRD of PravegaCluster is another operator's" });
    t.match(await install('--replace-crds'), { code: 1, stderr: 'Run "keelhook adopt" first' });
    t.strictSame(writes(), []);
    t.match(await lab.admin('adopt', '--apply'), { code: 0, stdout: '1 adopted' });
    const flags = ['--replace-crds', '--image=example.com/keelhook:1', '--registry-prefix=example.com/hub'];
    t.match(await install(...flags), {
      code: 0,
      stdout: /Replaced the CRD.*Making a new CA, certificate and token.*no nodes/s,
    });
    t.has(await api.reread(crd), { metadata: { uid: crd.metadata.uid }, spec: { versions: [{ name: 'v1beta1' }] } });
    t.strictSame((await api.reread(original.parent)).spec, original.parent.spec);
  });

  await t.test('its pods pass restricted, and the standard roles cover our kinds', async (t) => {
    const namespace = await api.get({ apiVersion: 'v1', kind: 'Namespace' }, undefined, 'keelhook');
    t.equal(namespace.metadata.labels['pod-security.kubernetes.io/enforce'], 'restricted');
    t.ok(await eventually('two pods', async () => (await podsWith(lab, 'keelhook', {})).length === 2));
    for (const role of ['view', 'edit'])
      await lab.mustKubectl(['create', 'rolebinding', role, `--clusterrole=${role}`, `--user=${role}`]);
    t.ok(await eventually('the roles to be aggregated', () => may('edit', 'create', 'redisclusters')));
    const answers = [
      await may('view', 'list', 'prestoclusters'),
      await may('edit', 'patch', 'prestoclusters', '--subresource=scale'),
      await may('view', 'create', 'prestoclusters'),
      await may('edit', 'patch', 'prestoclusters', '--subresource=status'),
    ];
    t.strictSame(answers, [true, true, false, false]);
  });

  await t.test('run again, it keeps the credentials and the flags, and restarts nothing', async (t) => {
    const generation = async () =>
      (await api.get({ apiVersion: 'apps/v1', kind: 'Deployment' }, 'keelhook', 'keelhook')).metadata.generation;
    const before = [await credentials(), await generation(), await hookUrl()];
    const again = await install();
    t.match(again, {
      code: 0,
      stdout: /As installed: --registry-prefix=example.com\/hub --image=example.com\/keelhook:1\nKeeping/,
    });
    t.strictSame([await credentials(), await generation(), await hookUrl()], before);
    t.notMatch(again.stdout + again.stderr, atob(before[0][2].token));
    t.strictSame(await failures(), []);
    t.notMatch((await lab.admin('doctor')).stdout, 'another release');
    t.match(await install('--set=redis.podMonitors=true'), { code: 1, stderr: 'needs the CRD podmonitors.monitoring' });
    t.match(await install('--namespace=second'), { code: 1, stderr: 'already installed elsewhere' });
  });

  await t.test('a rotation changes what it is asked to, and the spec of each controller', async (t) => {
    const [[ca, tls, token], url] = [await credentials(), await hookUrl()];
    t.equal((await install('--rotate-token')).code, 0);
    const [sameCa, sameTls, newToken] = await credentials();
    t.strictSame([sameCa, sameTls, newToken.token === token.token, newToken.previous], [ca, tls, false, '']);
    t.not(await hookUrl(), url);
    t.equal((await install('--rotate-ca')).code, 0);
    const [newCa, newTls, sameToken] = await credentials();
    t.strictSame(
      [newCa['tls.crt'] === ca['tls.crt'], newTls['ca.crt'], sameToken],
      [false, newCa['tls.crt'], newToken],
    );
  });

  await t.test('it takes over the webhooks of a service that ran outside the cluster', async (t) => {
    const outside = await lab.admin('manifests', '--only=webhooks', '--admission-url=https://127.0.0.1:1');
    await lab.mustKubectl(['delete', '-f', '-'], outside.stdout);
    await lab.mustKubectl(['apply', '-f', '-'], outside.stdout);
    t.equal((await install()).code, 0);
    const live = await Promise.all(parseObjects(outside.stdout).map((configuration) => api.reread(configuration)));
    const keys = live.flatMap(({ webhooks }) => webhooks).map(({ clientConfig }) => Object.keys(clientConfig).join());
    t.strictSame([...new Set(keys)], ['service,caBundle']);
  });

  const faults = {
    'wrong CA': () => {
      const patch = [{ op: 'replace', path: '/webhooks/1/clientConfig/caBundle', value: btoa(stranger.certificate) }];
      return lab.mustKubectl([
        'patch',
        'validatingwebhookconfiguration',
        'keelhook',
        '--type=json',
        '-p',
        JSON.stringify(patch),
      ]);
    },
    'certificate expired': async () => {
      const { data } = await secret('ca');
      const authority = { certificate: atob(data['tls.crt']), key: atob(data['tls.key']) };
      const { certificate, key } = await issueServingCertificate(
        authority,
        ['keelhook.keelhook.svc'],
        1,
        new Date(Date.now() - 3e8),
      );
      await api.patch(await secret('tls'), { stringData: { 'tls.crt': certificate, 'tls.key': key } });
    },
    'wrong token': async () => api.patch(await secret('token'), { stringData: { token: 'another' } }),
    'missing permission: get persistentvolumes': () =>
      lab.mustKubectl(['delete', 'clusterrolebinding', 'keelhook-volumes']),
  };
  for (const [name, inflict] of Object.entries(faults)) {
    await t.test(`doctor names it, and its remedy works: ${name}`, async (t) => {
      await inflict();
      const found = await failures();
      t.match([found.length, found[0]], [1, { message: name, remedy: 'keelhook install' }]);
      t.equal((await install()).code, 0);
      t.strictSame(await failures(), []);
    });
  }

  await t.test('doctor names what keeps Metacontroller from its work', async (t) => {
    const inOwn = (...args) => lab.mustKubectl(['-n', 'metacontroller', ...args]);
    const { spec } = JSON.parse(await inOwn('get', 'sts/metacontroller', '-o', 'json'));
    const { args } = spec.template.spec.containers[0];
    const withArgs = async (value) => {
      const patch = [{ op: 'replace', path: '/spec/template/spec/containers/0/args', value }];
      await inOwn('patch', 'sts/metacontroller', '--type=json', '-p', JSON.stringify(patch));
      return (await failures()).map(({ message }) => message).filter((message) => !message.includes('no ready pod'));
    };
    t.match(await withArgs([...args, '--target-label-selector=team=a']), [/selector=team=a leaves out keelhook-/]);
    t.strictSame(await withArgs([...args, '--target-label-selector', 'team notin (a,b)']), []);
    t.match(await withArgs([...args, '--leader-election=false']), ['2 replicas and no leader election']);
    t.match(await withArgs(args.slice(1)), ['2 replicas and no leader election']);
    await install('--metacontroller-namespace=elsewhere');
    t.match(await withArgs(args), ['from the namespace elsewhere, but it runs in metacontroller']);
    await install();
    t.strictSame(await withArgs(args), []);
  });

  await t.test('a CRD of Metacontroller that an upgrade by Helm left old is caught before any write', async (t) => {
    const crd = await api.get(CRD, undefined, 'compositecontrollers.metacontroller.k8s.io');
    const [open, block] = [
      { 'x-kubernetes-preserve-unknown-fields': true },
      (properties) => ({ type: 'object', properties }),
    ];
    const hook = block({ version: open, webhook: block({ url: open, timeout: open, responseUnMarshallMode: open }) });
    const hooks = block({ sync: hook, finalize: hook, customize: hook });
    const spec = block({
      generateSelector: open,
      parentResource: open,
      childResources: open,
      resyncPeriodSeconds: open,
      hooks,
    });
    await api.patch(crd, {
      spec: { versions: [{ ...crd.spec.versions[0], schema: { openAPIV3Schema: block({ spec }) } }] },
    });
    const [before, cause] = [writes().length, 'is too old: it has no spec.hooks.sync.webhook.caBundle'];
    t.match(await install(), { code: 1, stderr: `${cause}. Helm upgrades no CRD` });
    t.equal(writes().length, before);
    t.match(await failures(), [{ message: cause }]);
    await api.patch(crd, { spec: { versions: crd.spec.versions } });
  });

  await t.test(
    'a narrower choice takes away controllers and permissions, but no CRD and no used controller',
    async (t) => {
      t.match(await install('--operators=presto'), {
        code: 1,
        stderr: `still serves resources such as ${original.namespace}/example`,
      });
      t.match(await install('--namespaces=absent'), { code: 1, stderr: 'absent in --namespaces does not exist' });
      const narrowed = await install('--operators=presto,pravega', `--namespaces=${original.namespace}`);
      t.match(narrowed, { code: 0, stdout: 'Removed CompositeController keelhook-redisclusters' });
      const account = 'system:serviceaccount:keelhook:keelhook';
      const answers = [
        await may(account, 'get', 'prestoclusters', '-n', original.namespace),
        await may(account, 'get', 'prestoclusters', '-n', 'default'),
        await may(account, 'get', 'redisclusters', '-n', original.namespace),
        await may(account, 'get', 'persistentvolumes'),
      ];
      t.strictSame(answers, [true, false, false, false]);
      t.ok(await api.get(CRD, undefined, 'redisclusters.anywhy.github.io'));
      t.strictSame(await failures(), [], 'doctor knows the choice');
    },
  );

  await t.test('the API server accepts the kustomizations', async (t) => {
    const cwd = scratch(t);
    for (const path of ['manifests', 'certs/kustomization.yaml'])
      cpSync(join(ROOT, path), join(cwd, path), { recursive: true });
    await keelhook(['certs'], { cwd });
    const built = async (path) => parseObjects(await lab.mustKubectl(['kustomize', join(cwd, path)]));
    const [base, dev, managed] = [
      await built('manifests'),
      await built('manifests/overlays/dev'),
      await built('manifests/overlays/cert-manager'),
    ];
    for (const items of [base, dev]) {
      const flags = [
        '--server-side',
        '--force-conflicts',
        '--dry-run=server',
        '--validate=strict',
        '--warnings-as-errors',
      ];
      t.match(await lab.kubectl(['apply', ...flags, '-f', '-'], { apiVersion: 'v1', kind: 'List', items }), {
        code: 0,
      });
    }
    const named = (items, kind, name) => items.find((item) => item.kind === kind && item.metadata.name === name);
    const bundles = dev.flatMap(({ webhooks = [] }) => webhooks).map(({ clientConfig }) => clientConfig.caBundle);
    t.strictSame([...new Set(bundles)], [named(dev, 'Secret', 'keelhook-tls').data['ca.crt']]);
    t.notOk(
      dev.some(({ kind }) => kind === CRD.kind),
      'Skaffold cannot delete a CRD',
    );
    t.has(named(managed, 'Certificate', 'keelhook').spec, {
      secretName: 'keelhook-tls',
      dnsNames: ['keelhook.keelhook.svc'],
    });
    const injected = managed
      .filter(({ webhooks }) => webhooks)
      .map(({ metadata }) => metadata.annotations['cert-manager.io/inject-ca-from']);
    t.strictSame(injected, ['keelhook/keelhook', 'keelhook/keelhook']);
  });
});
