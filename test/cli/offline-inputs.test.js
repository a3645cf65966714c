import { truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { InputBudget } from '#dist/yaml/budget.js';
import { keelhook, serve } from '#support/cli.js';
import { EXAMPLES, parseObjects, scratch } from '#support/paths.js';

const grid = (metadata = '', size = 2) =>
  `apiVersion: hazelcast.com/v1alpha1\nkind: Hazelcast\nmetadata: {name: grid${metadata}}\nspec: {clusterSize: ${size}}\n`;

function inFolder(t, files) {
  const cwd = scratch(t);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  return Object.assign((...args) => keelhook(args, { cwd }), { cwd });
}

t.test('-n places a manifest that has no namespace, and no other', async (t) => {
  const run = inFolder(t, {
    'live.yaml': grid(', namespace: shop'),
    'new.yaml': grid(),
    'flawed-live.yaml': grid(', namespace: shop', -1),
    'flawed.yaml': grid('', -1),
  });
  t.strictSame(await run('diff', 'live.yaml', 'new.yaml', '-n', 'shop'), {
    code: 0,
    stdout: '0 changed, 1 unchanged\n',
    stderr: '',
  });
  const { stdout } = await run('render', 'live.yaml', 'new.yaml', '--namespace=depot');
  t.strictSame([...new Set(parseObjects(stdout).map(({ metadata }) => metadata.namespace))], ['shop', 'depot']);
  t.match(await run('check', 'flawed.yaml', '--old=flawed-live.yaml', '-n', 'shop'), { code: 0 }, 'as an update');
  t.match(await run('check', 'new.yaml', '-n', 'Shop'), { code: 2, stderr: 'lower-case' });
});

t.test('without -n, a namesake in another namespace brings a hint', async (t) => {
  const run = inFolder(t, { 'live.yaml': grid(', namespace: shop'), 'new.yaml': grid() });
  const hint = /new.yaml:3:1: warning: metadata.namespace: is not set.* give -n shop/;
  t.match(await run('diff', 'live.yaml', 'new.yaml'), { code: 1, stderr: hint });
  t.match(await run('check', 'new.yaml', '--old=live.yaml'), { code: 0, stdout: hint });
  t.match(await run('diff', 'new.yaml', 'new.yaml'), { code: 0, stderr: /^$/ });
});

t.test('a kind that is not served, in a group that is, brings a warning', async (t) => {
  const run = inFolder(t, { 'a.yaml': `${grid()}---\n${grid().replace('Hazelcast', 'WanReplication')}` });
  t.match(await run('check', '--strict', 'a.yaml'), {
    code: 1,
    stdout: /a.yaml:7:1: warning: kind: "WanReplication" is not served.*of hazelcast.com, Keelhook serves Hazelcast, /,
  });
  t.match(await run('check', '--strict', join(EXAMPLES, 'risingwave-spot.yaml')), { code: 0 }, 'but not a target');
});

t.test('an empty value means none', async (t) => {
  const run = inFolder(t, { 'a.yaml': grid() });
  const flags = ['--set=', '--old=', '--namespace=', '--operator='];
  t.match(await run('check', 'a.yaml', ...flags), { code: 0, stdout: '1 allowed' });
  t.match(await keelhook(['render', 'a.yaml'], { cwd: run.cwd, env: { KEELHOOK_SET: '' } }), { code: 0 });
  t.strictSame(await run('manifests', '--only=rbac', '--operators='), await run('manifests', '--only=rbac'));

  const ports = ['--admission-port=0', '--hook-port=0', '--ops-port=0'];
  const empty = ['--set=', '--kubeconfig=', '--token-file=', '--admission-client-ca='];
  const service = await serve(['--dev', `--cert-dir=${run.cwd}`, ...ports, ...empty]);
  t.teardown(() => service.stop());
  t.ok(service.ports.hooks > 0);
});

t.test('check fails a manifest whose plan throws, and shows no text of the error', async (t) => {
  const run = inFolder(t, {
    'kind.mjs': `import { defineOperator, field } from 'keelhook';
      export default defineOperator({
        name: 'fuse',
        resource: { group: 'example.com', version: 'v1', kind: 'Fuse', plural: 'fuses', description: 'A fuse.' },
        schema: { spec: field.block('Spec.', { amps: field.integer('Load.', 0, 99) }), status: field.block('Status.', {}) },
        withDefaults: (fuse) => fuse,
        plan({ parent }) {
          if (parent.spec.amps > 16) throw new RangeError('hunter2');
          return { children: [], status: {} };
        },
      });`,
    'a.yaml': [10, 20]
      .map((amps) => `{apiVersion: example.com/v1, kind: Fuse, metadata: {name: f${amps}}, spec: {amps: ${amps}}}`)
      .join('\n---\n'),
  });
  const result = await run('check', 'a.yaml', '--operator=kind.mjs');
  t.match(result, {
    code: 1,
    stdout:
      /^a.yaml:3:1: error: .*every sync would fail: unexpected RangeError at .*kind.mjs.*\n1 allowed, 1 denied\n$/,
  });
  t.notMatch(result.stdout + result.stderr, 'hunter2');
});

t.test('input past a limit is refused, in a heap that could not hold it', async (t) => {
  const list = (length) => `{apiVersion: v1, kind: A, a: [${'1,'.repeat(length)}]}`;
  const { cwd } = inFolder(t, { 'long.yaml': list(250_000), 'dense.yaml': list(2_500_000), 'huge.yaml': '' });
  truncateSync(join(cwd, 'huge.yaml'), 2 ** 30);
  const check = (file) => keelhook(['check', file], { cwd, env: { NODE_OPTIONS: '--max-old-space-size=96' } });
  t.match(await check('long.yaml'), { code: 2, stderr: /^long.yaml:1:30: .*over 50,000 entries/ });
  t.match(await check('dense.yaml'), { code: 2, stderr: /^dense.yaml: .*over 2,000,000 tokens/ });
  t.match(await check('huge.yaml'), { code: 2, stderr: /^huge.yaml: .*over 64 MiB/ });
});

t.test('the limit on tokens starts again with each document, but not the one on all of them', async (t) => {
  const budget = new InputBudget({ bytes: 1000, documentTokens: 20, tokens: 100 });
  const documents = 'a: 1\n---\n'.repeat(6);
  t.doesNotThrow(() => budget.spendTokens(documents, 'first'));
  t.doesNotThrow(() => budget.spendTokens('{"a":1}\n'.repeat(4), 'second'));
  t.throws(() => budget.spendTokens(documents, 'third'), /third: .*over 100 tokens in all/);
});
