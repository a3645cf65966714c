import { writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import t from 'tap';
import { describeChange } from '#dist/preview/diff/text.js';
import { keelhook } from '#support/cli.js';
import { edited, editOf, example } from '#support/diff.js';
import { EXAMPLES, scratch } from '#support/paths.js';

const diff = (name, edit, ...flags) =>
  keelhook(['diff', join(EXAMPLES, `${name}.yaml`), '-', ...flags], { input: edited(example(name), edit) });

t.test('a change is printed as a diff with no colour in a pipe, and exits with 1', async (t) => {
  const { code, stdout, stderr } = await diff('presto-minimal', ['workers: 2', 'workers: 5']);
  t.strictSame([code, stderr], [1, '']);
  t.match(stdout, /^~ PrestoCluster default\/demo: changed\n/);
  t.match(stdout, /~ Deployment demo-worker\n +@@ spec\n(?:.*\n){2} +- +replicas: 2\n +\+ +replicas: 5\n/);
  t.match(stdout, '  Restarts: nothing\n  PVCs deleted: none\n\n1 changed\n');
  t.notMatch(stdout, '\x1b');
});

t.test('restarts are listed, with numbers when they have an order', async (t) => {
  t.match(
    (await diff('presto-minimal', ['name=tpch', 'name=tpcds'])).stdout,
    '  Restarts:\n    Deployment demo-coordinator (1 pod)\n    Deployment demo-worker (2 pods)\n',
  );
  t.match(
    (await diff('pravega-v1alpha1', ['0.7.0', '0.8.0'])).stdout,
    /in this order:\n +1\. StatefulSet classic-bookie .*\n +2\. StatefulSet classic-pravega-segmentstore .*\n +3\. Deployment/,
  );
});

t.test('a refusal exits with 2, in text and in JSON', async (t) => {
  t.match(await diff('redis-sentinel', ['4Gi', '2Gi']), {
    code: 2,
    stdout:
      /^! RedisCluster default\/cache: refused\n {2}<stdin>:12:28: error: spec.redis.requests.storage: cannot be lowered/,
  });
  const { code, stdout } = await diff('redis-sentinel', ['4Gi', '2Gi'], '-o', 'json');
  t.equal(code, 2);
  t.has(JSON.parse(stdout), {
    refused: 1,
    parents: [{ action: 'refused', name: 'cache', findings: [{ line: 12, field: 'spec.redis.requests.storage' }] }],
  });
});

t.test('directories are compared object by object, and no change exits with 0', async (t) => {
  t.match(await keelhook(['diff', EXAMPLES, EXAMPLES]), {
    code: 0,
    stdout: /^0 changed, \d+ unchanged, 4 documents of other/,
  });
  const old = scratch(t);
  writeFileSync(join(old, 'both.yml'), `${example('redis-replica')}---\n${example('presto-minimal')}`);
  t.match(await keelhook(['diff', old, join(EXAMPLES, 'presto-minimal.yaml')]), {
    code: 1,
    stdout: /^- RedisCluster default\/sessions: removed\n[^]*\n0 changed, 1 removed, 1 unchanged\n$/,
  });
});

t.test('an input that is broken or blank gives no diff, but one that is empty on purpose does', async (t) => {
  const file = join(EXAMPLES, 'presto-minimal.yaml');
  t.match(await keelhook(['diff', file, '-'], { input: 'a: b: c' }), {
    code: 2,
    stdout: /^$/,
    stderr: /^<stdin>:1:4: /,
  });
  t.match(await keelhook(['diff', file, '-']), { code: 2, stdout: /^$/, stderr: 'holds no documents' });
  t.match(await keelhook(['diff', '-', '-']), { code: 2, stderr: 'only one side' });
  t.match(await keelhook(['diff', '-', file], { input: 'kind: List\nitems: []' }), { code: 1, stdout: '1 added' });
  t.match(await keelhook(['diff', file, devNull]), { code: 1, stdout: '1 removed' });
});

t.test('with colour, the text is the same, and added lines are green', async (t) => {
  const change = await editOf('presto-minimal', ['workers: 2', 'workers: 5']);
  const coloured = describeChange(change, true);
  t.match(coloured, '\x1b[32m      +   workers: 5\x1b[0m');
  t.equal(stripVTControlCharacters(coloured), describeChange(change, false));
});
