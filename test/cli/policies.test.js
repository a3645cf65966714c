import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { ANY_PORTS, keelhook, serve } from '#support/cli.js';
import { exampleFile } from '#support/examples.js';
import { parseObjects, scratch } from '#support/paths.js';
import { call } from '#support/service/https.js';

const cwd = scratch(t);
const [sidecar, latest, protect] = ['inject-sidecar', 'deny-latest', 'protect-from-deletion'].map(
  (name) => `--operator=${exampleFile(`policies/${name}.ts`)}`,
);
const run = (args, input) => keelhook(args, { cwd, input });

let files = 0;
function save(text, extension = 'yaml') {
  const name = `${++files}.${extension}`;
  writeFileSync(join(cwd, name), text);
  return name;
}
const exporting = (source) => `--operator=${save(`import * as k from 'keelhook'; export default ${source};`, 'mjs')}`;
const policy = (fields) => exporting(`k.definePolicy({ name: 'p', ${fields} })`);
const pod = (metadata, image = 'nginx') =>
  `---\napiVersion: v1\nkind: Pod\nmetadata: { ${metadata} }\nspec:\n  containers:\n    - name: app\n      image: ${image}\n`;

t.test('a file that cannot be used says why', async (t) => {
  const named = (name) =>
    exporting(`k.definePolicy({ name: '${name}', match: { resources: [k.pods] }, validate() {} })`);
  const cases = [
    [[policy('match: {}')], /\.mjs: the policy p is malformed: match.resources: is required/],
    [[exporting('{ match: {} }')], 'wrap it in definePolicy()'],
    [[named('redis')], 'the name redis is taken by a built-in operator'],
    [[latest, named('deny-latest')], /taken by a policy that .*deny-latest.mjs defines/],
    [[latest, '--set=deny-latest.a=b'], 'deny-latest is a policy, and has no settings'],
  ];
  for (const [flags, stderr] of cases) t.match(await run(['manifests', ...flags]), { code: 2, stderr });
});

t.test('manifests warns of a policy whose namespaces are all exempt', async (t) => {
  const system = policy(
    `match: { resources: [k.pods], namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'kube-system' } } }, validate() {}`,
  );
  const stderrWith = async (...flags) => (await run(['manifests', ...flags])).stderr;
  t.match(await stderrWith(system), 'warning: the policy p applies in no namespace');
  t.match(await stderrWith(latest, '--namespaces=keelhook'), 'the policy deny-latest applies in no namespace');
  t.equal(await stderrWith(latest, '--namespaces=keelhook,default'), '');
});

t.test('check points at the field, and names the policy', async (t) => {
  const input = `${pod('name: a')}${pod('name: b', 'nginx:1')}${pod('name: c, namespace: kube-system')}---\n{apiVersion: v1, kind: Service}`;
  t.strictSame(await run(['check', latest, '-'], input), {
    code: 1,
    stderr: '',
    stdout:
      '<stdin>:8:7: error: spec.containers[0].image: must have a tag other than latest, or a digest (policy deny-latest)\n' +
      '2 allowed, 1 denied, 1 document of another kind not checked\n',
  });
});

t.test('check knows the installation from its flags', async (t) => {
  const codeWith = async (...flags) =>
    (await run(['check', latest, sidecar, '-n', 'ops', ...flags, '-'], pod('name: a'))).code;
  t.equal(await codeWith('--namespaces=ops'), 1);
  for (const flag of [
    '--keelhook-namespace=ops',
    '--metacontroller-namespace=ops',
    '--namespaces=other',
    '--operators=inject-sidecar',
  ]) {
    t.equal(await codeWith(flag), 0, flag);
  }
});

t.test('a namespace selector reads the Namespace in the input, or says that it is missing', async (t) => {
  const staged = policy(
    `match: { resources: [k.pods], namespaceSelector: { matchLabels: { stage: 'live' } } }, mutate() {}, validate: () => [k.problem([], 'no')]`,
  );
  const check = (input) => run(['check', staged, '-'], input);
  const namespace = (stage) =>
    `---\n{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {stage: ${stage}}}}`;
  t.match(await check(pod('name: a') + namespace('live')), { code: 1 });
  t.match(await check(pod('name: a') + namespace('test')), { code: 0, stdout: /^1 allowed/ });
  t.match(await check(pod('name: a')), {
    code: 0,
    stdout: /^[^\n]*Namespace default, which is not in the input[^\n]*\n1 allowed/,
  });
  t.match(await check(pod('name: a, namespace: keelhook')), { code: 0, stdout: /^1 allowed/ });
});

t.test('check judges updates with --old, and deletions with --delete, as a user', async (t) => {
  const namespace = (labels) => save(`{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {${labels}}}}`);
  const [kept, open] = [namespace('example.com/protected: "1"'), namespace('')];
  const check = (...args) => run(['check', protect, ...args]);
  t.match(await check('--delete', kept), { code: 1, stdout: 'may delete this' });
  t.match(await check('--delete', kept, '--as=ann', '--as-group=example.com:storage-admins'), { code: 0 });
  t.match(await check('--delete', open), { code: 0 });
  t.match(await check('--old', kept, open), { code: 1, stdout: 'can only be removed by' });
});

t.test('an update keeps what a policy put into a list', async (t) => {
  const needsMount = policy(
    `match: { resources: [k.pods], operations: ['UPDATE'] }, validate: ({ spec: { containers: [app] } }) => [k.warning([], app.image + app.volumeMounts[0].mountPath)]`,
  );
  const shipping = (image) => save(pod('name: a, labels: { example.com/ship-logs: "true" }', image));
  t.match(await run(['check', sidecar, needsMount, '--old', shipping('a:1'), shipping('a:2')]), {
    stdout: 'a:2/var/log/app',
  });
});

t.test('check says where a rule threw, and not what', async (t) => {
  const broken = policy(
    `match: { resources: [k.pods] }, mutate({ spec }) { throw new Error(spec.containers[0].image); }`,
  );
  const { code, stdout } = await run(['check', broken, '-'], pod('name: a', 'hunter2'));
  t.match([code, stdout], [1, /mutate of the policy p failed: unexpected Error at .*\.mjs:1:/]);
  t.notMatch(stdout, 'hunter2');
});

t.test('render --defaults prints and marks the mutations', async (t) => {
  const { stdout } = await run(
    ['render', '--defaults', sidecar, '-'],
    pod('name: a, labels: { example.com/ship-logs: "true" }'),
  );
  t.match(stdout, /^ {6}image: nginx\n/m);
  t.match(stdout, '- name: log-shipper # set by a policy\n');
  t.match(stdout, 'namespace: default # default\n');
});

t.test("on a served kind, a policy runs between the kind's defaults and its rules", async (t) => {
  const presto = "k.operators.find(({ type }) => type.kind === 'PrestoCluster').type";
  const sized = (replicas) =>
    policy(`match: { resources: [${presto}] }, mutate({ spec }) { spec.workers = ${replicas}; }`);
  const input = '{apiVersion: prestooperator.k8s.io/v1alpha1, kind: PrestoCluster, metadata: {name: a}}';
  t.match((await run(['render', '--defaults', sized(7), '-'], input)).stdout, 'workers: 7 # set by a policy');
  t.ok(parseObjects((await run(['render', sized(7), '-'], input)).stdout).some(({ spec }) => spec?.replicas === 7));
  t.match(await run(['check', sized(-1), '-'], input), { code: 1, stdout: 'error: spec.workers' });
});

t.test('diff says that it runs no policy', async (t) => {
  const file = save(pod('name: a'));
  t.match(await run(['diff', latest, file, file]), { code: 0, stderr: 'diff runs no policy' });
});

t.test('policies alone are served, and a route tells install that its policy is there', async (t) => {
  const server = await serve(['--dev', ...ANY_PORTS, latest, sidecar, '--operators=deny-latest'], { cwd });
  t.teardown(() => server.stop());
  const ca = readFileSync(join(cwd, 'certs', 'ca.crt'));
  const post = async (path, body) =>
    JSON.parse((await call(`https://127.0.0.1:${server.ports.admission}${path}`, { method: 'POST', ca, body })).text);
  t.equal((await post('/validate/deny-latest', {})).code, 'MalformedRequest');
  t.equal((await post('/validate/inject-sidecar', {})).code, 'NotFound');
});
