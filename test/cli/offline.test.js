import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { keelhook } from '#support/cli.js';
import { EXAMPLES, parseObjects, scratch } from '#support/paths.js';
import { configHash } from '#support/presto.js';

const MINIMAL = join(EXAMPLES, 'presto-minimal.yaml');
const manifest = (spec = '', name = 'a') => `apiVersion: prestooperator.k8s.io/v1alpha1
kind: PrestoCluster
metadata: {name: ${name}}
spec:
  coordinatorConfig: &role {resources: {limits: {memory: 1Gi}}}
  workerConfig: *role
${spec}`;
const secret = (body) => `---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\n${body}\n`;

function inFolder(t, files) {
  const cwd = scratch(t);
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(join(cwd, name, '..'), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  return (...args) => keelhook(args, { cwd });
}

t.test('check reports each finding with its position, and exits by the worst', async (t) => {
  const run = inFolder(t, {
    'apps/good.yml': manifest('  stray: 1\n') + secret(''),
    'apps/deep/bad.yaml': manifest('  workers: -1\n  layout: x\nsepc: {}\n'),
    'apps/notes.txt': 'not: [yaml',
    'apps/.git/config.json': '{',
    'broken.yaml': 'a: b: c',
  });
  t.strictSame(await run('check', 'apps/good.yml'), {
    code: 0,
    stdout:
      'apps/good.yml:7:3: warning: spec.stray: unknown field; it is kept, but has no effect\n1 allowed, 0 denied, 1 document of another kind not checked\n',
    stderr: '',
  });
  const denied = await run('check', 'apps');
  t.equal(denied.code, 1);
  t.match(denied.stdout, 'apps/deep/bad.yaml:7:3: error: spec.workers: must be 0 or more\n');
  t.match(denied.stdout, 'apps/deep/bad.yaml:8:3: error: spec.layout: must be one of');
  t.match(denied.stdout, 'apps/deep/bad.yaml:9:1: error: sepc: unknown field');
  t.match(await run('check', 'broken.yaml', 'absent.yaml', 'apps'), {
    code: 2,
    stdout: '1 allowed, 1 denied, 1 document of another kind not checked, 2 inputs unreadable',
    stderr: /^broken.yaml:1:4: .*\nabsent.yaml: no such file or directory\n$/,
  });
});

t.test('check reads standard input, and does not pass an empty one or a wrong version', async (t) => {
  const check = (input) => keelhook(['check', '-'], { input });
  t.match(await check(manifest().replace('v1alpha1', 'v2')), { code: 1, stdout: '<stdin>:1:1: error: apiVersion: ' });
  t.match(await check(manifest().replace('PrestoCluster', 'Presto Cluster.')), {
    code: 1,
    stdout: 'use PrestoCluster',
  });
  t.match(await check(''), { code: 2, stderr: 'holds no documents' });
  t.match(await check(manifest().replace('name: a', 'generateName: a-')), { code: 0 });
  t.match(await check(manifest().replace('name: a', 'name: a, labels: {version: 1.0}')), {
    code: 1,
    stdout: 'metadata.labels.version: must be a string',
  });
});

t.test('check --old judges an update', async (t) => {
  const flawed = '  catalogConfig: {a.properties: ""}\n';
  const run = inFolder(t, {
    'old.yaml': manifest(flawed),
    'new.yaml': manifest(`${flawed}  workers: 3\n`),
    'other.yaml': manifest(flawed, 'b'),
  });
  t.match(await run('check', 'new.yaml', '--old', 'old.yaml'), {
    code: 0,
    stdout: 'warning: spec.catalogConfig[a.properties]',
  });
  t.equal((await run('check', 'other.yaml', '--old', 'old.yaml')).code, 1);
  t.equal((await run('check', 'new.yaml', '--old', 'absent.yaml')).code, 2);
});

t.test('render prints the same children as YAML and as a List, on every run', async (t) => {
  const [yaml, again, json] = await Promise.all(
    [[], [], ['-o', 'json']].map((flags) => keelhook(['render', MINIMAL, ...flags])),
  );
  t.strictSame([yaml.code, yaml.stderr, again.stdout], [0, '', yaml.stdout]);
  t.strictSame(JSON.parse(json.stdout), { apiVersion: 'v1', kind: 'List', items: parseObjects(yaml.stdout) });
  t.strictSame(
    parseObjects(yaml.stdout).map(({ metadata }) => metadata.namespace),
    Array(6).fill('default'),
  );
});

t.test('render --defaults keeps what was written; --effects lists the effects', async (t) => {
  const [parent] = parseObjects(
    (await keelhook(['render', '-', '--defaults'], { input: manifest('  stray: 1\n') })).stdout,
  );
  t.has(parent, {
    metadata: { name: 'a', namespace: 'default' },
    spec: { stray: 1, workers: 2, serviceType: 'ClusterIP' },
  });
  t.strictSame(JSON.parse((await keelhook(['render', MINIMAL, '--effects', '-o', 'json'])).stdout).items, []);
});

t.test('render uses the other documents as related objects, and does not print them', async (t) => {
  const render = async (body) =>
    (await keelhook(['render', '-'], { input: manifest('  catalogSecrets: [s]\n') + secret(body) })).stdout;
  const outputs = await Promise.all(
    ['stringData: {a: hunter2}', 'data: {a: aHVudGVyMg==}', 'data: {a: eA==}'].map(render),
  );
  const [plain, encoded, other] = outputs.map((output) =>
    configHash(parseObjects(output).find(({ kind }) => kind === 'Deployment')),
  );
  t.equal(plain, encoded);
  t.not(plain, other);
  t.notMatch(outputs[0], /hunter2|aHVudGVyMg/);
});

t.test('render prints nothing when any document is denied', async (t) => {
  const input = `${manifest()}---\n${manifest('  workers: x\n', 'b')}`;
  const { code, stdout, stderr } = await keelhook(['render', '-'], { input });
  t.strictSame([code, stdout], [1, '']);
  t.match(stderr, '<stdin>:14:3: error: spec.workers');
});

t.test('manifests prints the parts that are asked for', async (t) => {
  const kinds = async (...flags) =>
    parseObjects((await keelhook(['manifests', '--operators=presto', ...flags])).stdout).map(({ kind }) => kind);
  const rest = ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration', 'CompositeController'];
  t.strictSame(await kinds(), ['CustomResourceDefinition', ...rest]);
  t.strictSame(await kinds('--no-crds'), rest);
  t.strictSame(await kinds('--only', 'crds'), ['CustomResourceDefinition']);
});

t.test('a wrong flag exits with 2 and says why', async (t) => {
  for (const [args, cause] of [
    [['manifests', '--operators', 'prest'], /"prest" is not one of .*presto/],
    [['manifests', '--only', 'pods'], /The parts are crds/],
    [['manifests', '--namespace', 'A'], /lower-case/],
    [['manifests', '--hook-url', 'http://a'], /https/],
    [['manifests', '--ca-file', MINIMAL], /holds no PEM certificate/],
    [['render', MINIMAL, '-o', 'xml'], /yaml, json/],
    [['check'], /missing required argument/],
    [['chekc'], /Did you mean check/],
  ]) {
    t.match(await keelhook(args), { code: 2, stderr: cause }, args.join(' '));
  }
  t.match(await keelhook(['--help']), { code: 0, stdout: 'Usage: keelhook' });
});
