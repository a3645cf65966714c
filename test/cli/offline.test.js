import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { keelhook } from '#support/cli.js';
import { edited, example } from '#support/diff.js';
import { EXAMPLES, parseObjects, scratch } from '#support/paths.js';
import { configHash } from '#support/presto/index.js';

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

t.test('a wrong flag exits with 2 and says why', async (t) => {
  for (const [args, cause] of [
    [['manifests', '--operators', 'prest'], /"prest" is not one of .*presto/],
    [['manifests', '--only', 'pods'], /The parts are .*crds/],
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

t.test('check -o json gives each finding in parts, and --strict fails on a warning', async (t) => {
  const run = inFolder(t, { 'a.yaml': manifest('  wrokers: 1\n'), 'b.yaml': 'a: b: c' });
  t.match(await run('check', 'a.yaml'), { code: 0, stdout: 'did you mean workers?' });
  t.match(await run('check', '--strict', 'a.yaml'), { code: 1, stdout: '1 warning fails --strict' });
  t.equal((await run('check', '--strict', MINIMAL)).code, 0);
  const { code, stdout, stderr } = await run('check', '.', '-o', 'json');
  t.strictSame([code, stderr], [2, '']);
  t.has(JSON.parse(stdout), {
    ...{ allowed: 1, denied: 0, unchecked: 0, unreadable: 1 },
    findings: [
      { file: 'b.yaml', line: 1, column: 4, severity: 'error', reason: 'Unreadable' },
      { file: 'a.yaml', line: 7, column: 3, severity: 'warning', field: 'spec.wrokers' },
    ],
  });
});

t.test('check --old merges as kubectl apply does, onto a parent that has been running', async (t) => {
  const redis = example('redis-sentinel');
  const [live] = parseObjects(edited(redis, ['name: cache\n', 'name: cache\n  uid: u\n']));
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(live) };
  const run = inFolder(t, {
    'redis.yaml': redis,
    'live.json': JSON.stringify(live),
    'applied.json': JSON.stringify({ ...live, metadata: { ...live.metadata, annotations } }),
    'open.yaml': edited(redis, [/ {2}passwordSecret.*\n/, '']),
    'downgrade.yaml': edited(example('pravega-v1beta1'), ['0.11.0', '0.10.0']),
  });
  for (const old of ['redis.yaml', 'applied.json']) {
    t.match(await run('check', 'open.yaml', '--old', old), { stdout: 'spec.passwordSecret: is removed' }, old);
  }
  t.notMatch((await run('check', 'open.yaml', '--old', 'live.json')).stdout, 'is removed, so');
  t.match(await run('check', 'downgrade.yaml', '--old', EXAMPLES), { code: 1, stdout: 'cannot go below' });
});

t.test('a manifest with no metadata is denied, also where a default is a label', async (t) => {
  const manifest = { apiVersion: 'anywhy.github.io/v1alpha1', kind: 'RedisBackup', spec: { cluster: 'demo' } };
  const run = inFolder(t, { 'backup.json': JSON.stringify(manifest) });
  t.match(await run('check', 'backup.json'), { code: 1, stdout: 'error: metadata.name' });
});

t.test('render --defaults marks the defaults, keeps long integers, and invents no name', async (t) => {
  const input = manifest('  workers: 2\n  long: 9007199254740993\n').replace('name: a', 'generateName: a-');
  const { stdout } = await keelhook(['render', '-', '--defaults'], { input });
  for (const line of ['  serviceType: ClusterIP # default', '  workers: 2', '  long: 9007199254740993']) {
    t.ok(stdout.split('\n').includes(line), line);
  }
  t.strictSame(parseObjects(stdout)[0].metadata, { generateName: 'a-', namespace: 'default' });
  t.match((await keelhook(['render', '-', '--defaults', '-o', 'json'], { input })).stdout, '"long": 9007199254740993');
  t.match((await keelhook(['render', '-'], { input })).stderr, 'a-xxxxx stands in for the name');
});

t.test('schema prints a JSON Schema for a kind, by any of its names', async (t) => {
  t.has(JSON.parse((await keelhook(['schema', 'pcs'])).stdout), { title: 'PrestoCluster' });
  t.match(await keelhook(['schema', 'Presto']), { code: 2, stderr: /not one of .*PrestoCluster/ });
});

t.test('check annotates a pull request, and no text of a manifest starts another command', async (t) => {
  const run = inFolder(t, {
    'a,b: c.yaml': manifest('  workers: -1\n  "x\\n::stop-commands::100%": 1\n'),
    'broken.yaml': 'a: [',
  });
  const github = await run('check', '-o', 'github', './a,b: c.yaml');
  const lines = github.stdout.trimEnd().split('\n');
  t.strictSame([github.code, lines.length, lines.at(-1)], [1, 3, '0 allowed, 1 denied']);
  t.match(lines[0], /^::error file=a%2Cb%3A c.yaml,line=7,col=3,title=\w+::spec.workers: must be 0 or more$/);
  t.match(lines[1], /^::warning file=a%2Cb%3A c.yaml,line=8,col=3,title=UnknownField::.*100%25/);

  const { code, stdout } = await run('check', '-o', 'sarif', '.');
  const [{ tool, results }] = JSON.parse(stdout).runs;
  t.equal(code, 2);
  t.strictSame(
    results.map(({ level, locations: [{ physicalLocation: at }] }) => [
      level,
      at.artifactLocation.uri,
      at.region.startLine,
    ]),
    [
      ['error', 'broken.yaml', 1],
      ['error', 'a%2Cb%3A%20c.yaml', 7],
      ['warning', 'a%2Cb%3A%20c.yaml', 8],
    ],
  );
  t.strictSame(
    tool.driver.rules.map(({ id }) => id),
    results.map(({ ruleId }) => ruleId),
  );
});
