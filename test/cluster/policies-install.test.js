// The policies here match a kind that nothing writes, so the API server never calls the Service.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { examine } from '#dist/admin/doctor/index.js';
import { install } from '#dist/admin/install/index.js';
import { AdminApi } from '#dist/cluster/admin-api.js';
import { openConnection } from '#dist/cluster/connection.js';
import { definePolicy } from '#dist/kit/contract/policy.js';
import { lacksControlPlane, startEmptyLab } from '#support/lab/index.js';
import { installMetacontroller } from '#support/lab/metacontroller.js';
import { markReady } from '#support/lab/pods.js';

const TEMPLATES = { apiVersion: 'v1', kind: 'PodTemplate', plural: 'podtemplates' };
const VALIDATING = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };

await t.test('install and doctor with policies alone', { skip: await lacksControlPlane() }, async (t) => {
  const lab = await startEmptyLab(t);
  const { api } = lab;
  function file(name, match = {}) {
    const path = join(lab.state, `${name}.mjs`);
    const fields = JSON.stringify({ name, match: { resources: [TEMPLATES], ...match } });
    writeFileSync(
      path,
      `import { definePolicy } from 'keelhook'; export default definePolicy({ ...${fields}, validate() {} });`,
    );
    return `--operator=${path}`;
  }
  const webhooks = async () => (await api.get(VALIDATING, undefined, 'keelhook')).webhooks ?? [];
  const registered = async () => (await webhooks()).map(({ name }) => name);
  const doctor = async (...flags) => JSON.parse((await lab.admin('doctor', '--output=json', ...flags)).stdout);
  const onPolicies = async (...flags) =>
    (await doctor(...flags))
      .filter(({ check }) => check === 'Policies')
      .map(({ result, message }) => `${result}: ${message}`);
  const selectors = {
    objectSelector: { matchExpressions: [{ key: 'a', operator: 'Exists', values: [] }] },
    namespaceSelector: { matchLabels: { b: 'c' } },
  };
  const both = [file('one', selectors), file('two')];

  await t.test('they need no Metacontroller, CRD or role', async (t) => {
    const first = await lab.admin(
      'install',
      ...both,
      '--operators=one,two',
      '--namespaces=default',
      '--image=keelhook',
    );
    t.match(first, { code: 0 });
    t.notMatch(first.stdout, 'Warning');
    t.strictSame(await registered(), ['one.policy.keelhook', 'two.policy.keelhook']);
    t.equal(
      await lab.mustKubectl(['get', 'crds,clusterroles', '-l', 'app.kubernetes.io/name=keelhook', '-o', 'name']),
      '',
    );
    const checks = await doctor(...both);
    t.strictSame(
      checks.map(({ check }) => check),
      ['Service', 'Certificate', 'CA', 'Webhooks', 'Policies'],
    );
    t.has(checks.at(-1), { result: 'ok', message: 'registered as defined: one, two' }, 'with --namespaces remembered');
  });

  await t.test('doctor finds a webhook that is out of date, and one that it was not told of', async (t) => {
    t.strictSame(await onPolicies(file('one', { ...selectors, operations: ['DELETE'] }), '--operators=one'), [
      'failed: the webhook of the policy one is out of date',
      'warning: the policy two is registered, but was not checked',
    ]);
    file('one', selectors);
  });

  await t.test('a match that the cluster does not serve is named', async (t) => {
    const resources = [
      { ...TEMPLATES, plural: 'templates' },
      { ...TEMPLATES, kind: 'Template' },
      { ...TEMPLATES, clusterScoped: true },
      { ...TEMPLATES, apiVersion: 'example.com/v1' },
    ];
    const flags = [...both, file('slip', { resources }), '--operators=one,two,slip'];
    const causes = [
      'templates of v1, which this cluster does not serve; the plural of PodTemplate is podtemplates',
      'podtemplates of v1, whose kind is PodTemplate, not Template',
      'podtemplates of v1, which are namespaced',
      'podtemplates of example.com/v1, which this cluster does not serve',
    ].map((cause) => `the policy slip matches ${cause}`);
    t.strictSame((await lab.admin('install', ...flags)).stdout.match(/(?<=Warning: ).*/g), causes);
    t.strictSame(
      await onPolicies(...flags),
      causes.map((cause) => `warning: ${cause}`),
    );
  });

  await t.test('a policy goes only on purpose, and before the pods that serve it', async (t) => {
    t.match(await lab.admin('install', ...both, '--operators='), { code: 1, stderr: 'The policy slip would go' });
    const earlier = lab.plane.writes().length;
    t.match(await lab.admin('install', ...both, '--operators=one,two'), { code: 0, stdout: 'Removed the policy slip' });
    const ours = lab.plane
      .writes()
      .slice(earlier)
      .filter(({ userAgent }) => userAgent === 'keelhook');
    t.match(ours[0].requestURI, 'validatingwebhookconfigurations');
    t.strictSame(await registered(), ['one.policy.keelhook', 'two.policy.keelhook']);
  });

  await t.test("Metacontroller's namespace is exempt wherever it runs", async (t) => {
    await installMetacontroller(lab, 'example.com/metacontroller:v4.17.2');
    await lab.admin('install', ...both, '--namespaces=', '--metacontroller-namespace=elsewhere');
    t.strictSame(
      await onPolicies(...both),
      ['one', 'two'].map((name) => `failed: the policy ${name} does not exempt metacontroller`),
    );
    await lab.admin('install', ...both);
    t.strictSame(await onPolicies(...both), ['ok: registered as defined: one, two']);
  });

  await t.test('beside the kinds, --remove-policies drops one that is not loaded', async (t) => {
    const stdout = 'Removed the policy two';
    t.match(await lab.admin('install', both[0], '--operators=', '--remove-policies'), { code: 0, stdout });
    t.strictSame(
      (await registered()).filter((name) => /policy|presto/.test(name)),
      ['keelhook.prestoclusters.prestooperator.k8s.io', 'one.policy.keelhook'],
    );
  });

  await t.test('a policy that the image lacks gets no webhook', async (t) => {
    // No pod runs here, so this plays the node and the Service. test/cli/policies.test.js has the real answers.
    const real = new AdminApi(openConnection(lab.plane.kubeconfig, true));
    const send = async (request) => {
      if (request.path.startsWith('/api/v1/nodes')) return { status: 200, body: '{"items":[{}],"metadata":{}}' };
      if (request.path.includes('/deployments/')) await markReady(lab, 'keelhook');
      if (!request.path.includes('/proxy/')) return real.send(request);
      const code = request.path.endsWith('/proxy/validate/one') ? 'MalformedRequest' : 'NotFound';
      return { status: 400, body: JSON.stringify({ code }) };
    };
    const policies = ['one', 'unbuilt'].map((name) =>
      definePolicy({ name, match: { resources: [TEMPLATES] }, validate() {} }),
    );
    const admin = new AdminApi(send);
    const target = { namespace: 'keelhook', image: 'keelhook', selected: ['one', 'unbuilt'] };
    await t.rejects(install({ api: admin, operators: [], policies, target, wait: true, timeout: 60, report() {} }), {
      message: /^the pods do not serve the policy unbuilt, so no webhook was added/,
    });
    t.notMatch((await registered()).join(), 'unbuilt');
    const messages = (await examine(admin, policies, 'keelhook')).map(({ message }) => message);
    t.strictSame(
      messages.filter((message) => message.includes('do not serve')),
      ['the pods do not serve the policy unbuilt'],
    );
  });
});
