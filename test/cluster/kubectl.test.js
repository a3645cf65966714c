// Files are read, and edits merged, as the real kubectl does it.
import { writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import t from 'tap';
import { fromJson } from '#dist/kit/base/exact-json.js';
import { sameJson } from '#dist/kit/base/json.js';
import { pravega } from '#dist/operators/pravega/index.js';
import { presto } from '#dist/operators/presto/index.js';
import { keelhook } from '#support/cli.js';
import { edited, example } from '#support/diff.js';
import { startLab } from '#support/lab/index.js';
import { parseObjects } from '#support/paths.js';
import { eventually, run } from '#support/processes.js';
import { kubernetes } from '#support/programs.js';

const skip = await kubernetes.install();
const HEAD = 'apiVersion: example.com/v1\nkind: A\nmetadata: {name: a}\n';

/** `--local` needs no cluster. */
async function readByKubectl(input) {
  const args = ['--kubeconfig', devNull, 'patch', '--local', '-f', '-', '--type=merge', '-p', '{}', '-o', 'json'];
  const { code, stdout } = await run(kubernetes.bin('kubectl'), args, { input });
  return code === 0 ? fromJson(stdout) : 'refused';
}

function readByUs(input) {
  try {
    return parseObjects(input)[0];
  } catch ({ code }) {
    return code === 'MalformedRequest' ? 'refused' : code;
  }
}

t.test('plain scalars', { skip }, async (t) => {
  const words =
    'y Y yes Yes YES yEs n no NO on On oN off OFF true True tRue false ~ null Null nULL = 12:30 2026-01-02 2026-01-02T03:04:05Z 1.2.3 500m 4Gi inf NaN';
  const numbers =
    '0 00 7 0755 089 0o17 0O17 0x1f 0X1F 0x 0b11 0b2 1_000 1__0 _1 0_8 0x_f 1. .5 0.10 1.0 1e3 1E+3 1e-3 1.5e3 1e e3 1e400 ._5 .5_0 1_0.5 9007199254740993 9223372036854775807 18446744073709551615';
  const texts = [
    ...words.split(' '),
    ...['', '-', '+'].flatMap((sign) => numbers.split(' ').map((text) => sign + text)),
  ];
  const input = `${HEAD}spec:\n${texts.map((text) => `  "${text}": ${text}\n`).join('')}`;
  const { spec } = await readByKubectl(input);
  t.equal(Object.keys(spec).length, texts.length);
  t.strictSame(readByUs(input).spec, spec);
});

t.test('keys, tags, merges, repeats, and what is refused', { skip }, async (t) => {
  for (const spec of [
    '{y: 1, 1.10: 2, 0755: 3, 1e3: 4, "on": 5}',
    '[!!binary aGk=, !!float 1, !other 1, !!int "1", !!str yes, ! 1]',
    '[{a: 1, <<: {a: 2, b: 2}, b: 3}, {<<: [{a: 1}, {a: 2, b: 2}]}, {"<<": {a: 1}}]',
    '{a: {x: 1}, a: {z: 2}}',
    '[&a 1, *a, &a 2, *a]',
    '"a"# comment',
    '[\n  1,\n]',
    '.inf',
    '{~: 1}',
    '{{ .Values.spec }}',
    '*undefined',
  ]) {
    const input = `${HEAD}spec: ${spec}\n`;
    t.strictSame(readByUs(input), await readByKubectl(input), spec);
  }
});

t.test('diff foretells what kubectl apply then does', { skip }, async (t) => {
  const lab = await startLab(t, [presto, pravega]);
  const namespace = await lab.createNamespace();
  const kubectl = (args, input) => lab.mustKubectl(['-n', namespace, ...args], input);
  const placed = (text) => edited(text, ['metadata:\n', `metadata:\n  namespace: ${namespace}\n`]);
  const live = async (resource) => JSON.parse(await kubectl(['get', resource, '-o', 'json']));

  /** Both the old manifest and the stored object must foretell the same. */
  async function apply(resource, old, next) {
    const files = { old, next, stored: await kubectl(['get', resource, '-o', 'yaml', '--show-managed-fields']) };
    for (const [name, text] of Object.entries(files)) writeFileSync(join(lab.state, name), text);
    const diff = async (side) =>
      JSON.parse((await keelhook(['diff', side, 'next', '-o', 'json'], { cwd: lab.state })).stdout).parents[0];
    const [change, fromStored] = await Promise.all([diff('old'), diff('stored')]);
    t.strictSame([fromStored.objects, fromStored.restarts], [change.objects, change.restarts]);
    await kubectl(['apply', '-f', '-'], next);
    t.strictSame(change.objects[0].after.spec, (await live(resource)).spec, resource);
    return change;
  }

  const classic = placed(example('pravega-v1alpha1'));
  await kubectl(['apply', '-f', '-'], classic);
  const edits = [
    [/ {4}segmentStoreReplicas: 3\n/, ''],
    ['autoRecovery: true', 'autoRecovery: null'],
  ];
  await apply('pravegacluster/classic', classic, edited(classic, ...edits));
  await kubectl(['delete', 'pravegacluster/classic']);

  await lab.startDriver();
  const templates = async () =>
    new Map((await live('deployments')).items.map(({ metadata, spec }) => [metadata.name, spec]));
  let old = edited(placed(example('presto-minimal')), ['  workers: 2', '  workers: 2\n  serviceType: NodePort']);
  await kubectl(['apply', '-f', '-'], old);
  await eventually('the Deployments', async () => (await templates()).size === 2);
  for (const [workers, restarts, ...more] of [
    [5, 0],
    [6, 2, ['name=tpch', 'name=tpcds']],
    [7, 0, [/ {2}serviceType.*\n/, '']],
  ]) {
    const before = await templates();
    const next = edited(old, [/workers: \d/, `workers: ${workers}`], ...more);
    const change = await apply('prestocluster/demo', old, next);
    // The status is written after every child.
    await eventually('the sync', async () => {
      const { metadata, status } = await live('prestocluster/demo');
      return (
        status.observedGeneration === metadata.generation && (await templates()).get('demo-worker').replicas === workers
      );
    });
    const restarted = [...(await templates())].filter(
      ([name, { template }]) => !sameJson(template, before.get(name).template),
    );
    t.strictSame(
      change.restarts.map(({ name }) => name),
      restarted.map(([name]) => name),
    );
    t.equal(restarted.length, restarts);
    old = next;
  }
});
