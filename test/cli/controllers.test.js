// The example controllers offline. The cluster scenario runs the same files on a real API server.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { operators } from 'keelhook';
import { properties } from 'keelhook/testing';
import t from 'tap';
import { RESERVED_IDS } from '#dist/kit/contract/definition-check.js';
import { describeChange } from '#dist/preview/diff/text.js';
import { ANY_PORTS, keelhook, serve } from '#support/cli.js';
import { CONTROLLERS, loadController, manifestFile } from '#support/controllers.js';
import { changesOf, edited } from '#support/diff.js';
import { parseObjects, scratch } from '#support/paths.js';
import { files } from '#support/website/index.js';

const loaded = new Map(await Promise.all(CONTROLLERS.map(async (name) => [name, await loadController(name)])));
const flags = [...loaded.values()].map(({ flag }) => flag);
const cwd = scratch(t);
const save = (name, text) => (writeFileSync(join(cwd, name), text), name);
const textOf = (name) => readFileSync(manifestFile(name), 'utf8');

async function diffOf(name, ...replacements) {
  const changes = await changesOf(textOf(name), edited(textOf(name), ...replacements), [loaded.get(name).operator]);
  return changes.map((change) => describeChange(change, false)).join('');
}

t.test('each is under 100 lines, and has the properties', async (t) => {
  const template = (image) => ({ spec: { containers: [{ name: 'main', image }] } });
  const templates = { template: [template('a'), template('b')] };
  const options = {
    bluegreen: { hints: templates },
    catset: { hints: { ...templates, volumeClaimTemplates: [[]] } },
    indexedjob: { hints: { ...templates, completions: [0, 1, 5], parallelism: [2] } },
  };
  for (const [name, { operator, manifest }] of loaded) {
    t.ok(readFileSync(manifestFile(name).replace(/yaml$/, 'ts'), 'utf8').split('\n').length < 100, name);
    for (const property of properties(operator, { examples: [manifest], runs: 15, ...options[name] })) {
      await t.resolves(property.check(), property.name);
    }
  }
  t.throws(() => properties(loaded.get('crd-roles').operator), /examples: give objects of the kind/);
});

t.test('check and render take cluster-scoped parents and decorated objects', async (t) => {
  const paths = CONTROLLERS.map(manifestFile);
  t.has(await keelhook(['check', ...flags, ...paths]), {
    code: 0,
    stdout: '7 allowed, 0 denied, 3 documents of other kinds not checked\n',
  });
  const { stdout } = await keelhook(['render', ...flags, '-n', 'apps', ...paths]);
  t.strictSame(
    parseObjects(stdout).map(
      ({ kind, metadata }) => `${kind} ${metadata.namespace ?? ''}/${metadata.name.replace(/-\w{8}$/, '')}`,
    ),
    [
      ...['ReplicaSet apps/shop', 'Service apps/shop', 'Pod apps/web-0', 'Pod apps/print-0', 'Pod apps/print-1'],
      ...['Secret team-a/licence', 'Secret team-b/licence', 'ClusterRole /gadgets.example.com:reader'],
      ...['ConfigMap apps/shop-urls', 'Service apps/broker-0', 'Service apps/broker-1'],
    ],
  );
});

t.test('they say what a decorator sets on its parent, and when YAML hides an object from it', async (t) => {
  t.match(
    (await keelhook(['render', ...flags, manifestFile('ingress-urls')])).stderr,
    'note: ingress-urls sets the labels example.com/plain-http',
  );
  const unquoted = save('unquoted.yaml', edited(textOf('crd-roles'), ["'true'", 'true']));
  t.match(
    (await keelhook(['check', ...flags, unquoted], { cwd })).stdout,
    /warning: .*no decorator selects it; quote it/,
  );
});

t.test('curl previews a decorator', async (t) => {
  const server = await serve(['--dev', ...flags, ...ANY_PORTS], { cwd });
  t.teardown(() => server.stop());
  const preview = async (body) =>
    (await fetch(`http://127.0.0.1:${server.ports.hooks}/sync/crd-roles`, { method: 'POST', body })).json();
  t.match(await preview(textOf('crd-roles')), { attachments: [{ kind: 'ClusterRole' }] });
  t.match(await preview(edited(textOf('crd-roles'), ["'true'", "'false'"])), {
    message: 'that crd-roles selects, not 0',
  });
});

t.test('check fails an object whose decorator would', async (t) => {
  const broken = save('crd.yaml', edited(textOf('crd-roles'), [/ {2}names:.*\n/, '']));
  t.match(await keelhook(['check', ...flags, broken], { cwd }), {
    code: 1,
    stdout: /every sync of crd-roles would fail.*0 allowed, 1 denied/s,
  });
});

t.test('diff follows children into other namespaces, and an object out of its selector', async (t) => {
  const left = await diffOf('secretpropagation', [/(team-b\n).*\n/, '$1']);
  t.match(left, /^~ SecretPropagation licence: changed\n {2}- Secret team-b\/licence\n/);
  const rotated = await diffOf('secretpropagation', ['key: example', 'key: hunter2']);
  t.match(rotated, /~ Secret default\/licence \(an input\).*~ Secret team-a\/licence.*~ Secret team-b\/licence/s);
  t.notMatch(rotated, new RegExp(`hunter2|${btoa('hunter2')}`));
  t.match(
    await diffOf('service-per-pod', [/ {2}annotations:\n.*\n/, '']),
    /broker, for service-per-pod: changed.*- Service broker-0\n {2}- Service broker-1/s,
  );
  t.match(
    await diffOf('ingress-urls', ['  rules:', '  tls: [{ hosts: [shop.example.com] }]\n  rules:']),
    /- +example.com\/plain-http.*\+ +urls: https:/s,
  );
  t.match(await diffOf('catset', ['1.27', '1.28']), /1\. Pod web-2.*2\. Pod web-1.*3\. Pod web-0.*PVCs deleted: none/s);
});

t.test('--namespaces cannot limit a kind that works across them', async (t) => {
  const result = await keelhook(['manifests', ...flags, '--operators=secretpropagation', '--namespaces=a']);
  t.match(result, { code: 2, stderr: '--namespaces: secretpropagation works across namespaces' });
});

t.test("a user's Topic stands beside Hazelcast's", async (t) => {
  const asTopic = (text) => text.replaceAll('Website', 'Topic').replaceAll('website', 'topic');
  const flag = `--operator=${save('topic.mjs', asTopic(files['website.mjs']))}`;
  const controllers = async (...more) => {
    const { stdout } = await keelhook(['manifests', flag, '--only=controllers', '-o', 'json', ...more], { cwd });
    return JSON.parse(stdout)
      .items.map(({ metadata }) => metadata.name)
      .filter((name) => name.includes('topics'));
  };
  t.strictSame(await controllers(), ['keelhook-topics', 'keelhook-topics.example.com']);
  t.strictSame(await controllers('--operators=topic'), ['keelhook-topics.example.com'], 'whatever else is installed');
  t.match(await keelhook(['schema', flag, 'Topic'], { cwd }), {
    code: 2,
    stderr: 'topics.hazelcast.com or topics.example.com',
  });
  t.match(await keelhook(['schema', flag, 'topics.example.com'], { cwd }), { code: 0, stdout: 'pages' });
  const statusesWith = async (...more) => {
    const server = await serve(['--dev', flag, ...more, ...ANY_PORTS], { cwd });
    t.teardown(() => server.stop());
    const post = (id) =>
      fetch(`http://127.0.0.1:${server.ports.hooks}/sync/${id}`, {
        method: 'POST',
        body: asTopic(files['hello.yaml']),
      });
    return [(await post('topics.example.com')).status, (await post('topics')).status];
  };
  t.strictSame(await statusesWith(), [200, 400]);
  t.strictSame(await statusesWith('--operators=topic'), [200, 200], 'the plural works where it is free');
});

t.test("a later built-in kind takes no id that a user's kind may have", async (t) => {
  const bare = operators.filter(({ id, type }) => id === type.plural).map(({ id }) => id);
  t.strictSame(bare.sort(), [...RESERVED_IDS].sort());
});
