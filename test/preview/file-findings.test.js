import t from 'tap';
import { withSettings } from '#dist/kit/contract/operator.js';
import { admitDocuments } from '#dist/model/admit.js';
import { operators } from '#dist/operators/index.js';
import { describeFileFinding, findingsInFile, findingsOnRest } from '#dist/preview/file-findings.js';
import { readDocuments } from '#dist/yaml/documents.js';
import { edited, example } from '#support/diff.js';
import { defineWidget } from '#support/widget.js';

const served = [...operators, defineWidget()];
const HEAD = 'apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\n';

async function remarks(text) {
  const documents = readDocuments(Buffer.from(text), 'f');
  const admissions = await admitDocuments(served, documents);
  return [...admissions.flatMap(findingsInFile), ...findingsOnRest(served, documents)].map(describeFileFinding);
}

t.test('a misspelt or misplaced field gets a suggestion, and an unrelated one none', async (t) => {
  for (const [text, expected] of [
    [`${HEAD}spec: {sise: 1}`, /^f:4:8: warning: spec.sise: unknown field.*; did you mean size\?$/],
    [`${HEAD}spec: {parts: [{name: a, Na_me: b}]}`, /did you mean name\?$/],
    [`${HEAD}spec: {size: "3"}`, /not a string; remove the quotes$/],
    [`${HEAD}spec: {size: big}`, /not a string$/],
    [`${HEAD}spec: {colour: 1}`, /has no effect$/],
    [`${HEAD}sepc: {}`, /^f:4:1: error: sepc: unknown field; did you mean spec\?$/],
    [HEAD.replace('w}', 'w, namspace: a}'), /error: metadata.namspace: unknown field; did you mean namespace\?$/],
    [HEAD.replace('Widget', 'Widgit'), /^f:2:1: warning: kind: .*did you mean Widget\?$/],
    [HEAD.replace('example', 'exmple'), /^f:1:1: warning: apiVersion: .*did you mean example.com\/v1\?$/],
    [`${example('redis-replica')}  image: redis:8\n`, /did you mean spec.redis.image or spec.backup.image or/],
    [`${example('redis-replica')}    schedulerName: a\n`, /did you mean spec.schedulerName\?$/],
    [edited(example('hazelcast-minimal'), ['clusterSize', 'clustersize']), /did you mean clusterSize\?$/],
  ]) {
    const found = await remarks(text);
    t.strictSame([found.length, expected.test(found[0])], [1, true], found.join('\n'));
  }
});

t.test('a scalar that loses what was typed is shown as it was typed', async (t) => {
  t.strictSame(
    await remarks(`${HEAD}spec:
  target: 0.10
  size: 010
  options:
    a: 1.10
    b: yes
    c: 0755
    on: x
    fine: 1.5
    also: true
    exact: 9007199254740993
    my.password: 0123
`),
    [
      'f:5:3: error: spec.target: must be a string, not a number; quote it: "0.10"',
      'f:6:3: warning: spec.size: is read as 8, in octal; leave out the leading zero',
      'f:8:5: warning: spec.options.a: is read as 1.1; quote it: "1.10"',
      'f:9:5: warning: spec.options.b: is read as true; quote it: "yes"',
      'f:10:5: warning: spec.options.c: is read as 493; quote it: "0755"',
      'f:11:5: warning: spec.options.true: is what the key on is read as; quote it: "on"',
      'f:15:5: warning: spec.options[my.password]: is read as another value; quote it',
    ],
  );
  t.match(await remarks(edited(example('pravega-v1beta1'), ['0.11.0', '0.10'])), [/^f:7:3: .*quote it: "0.10"$/]);
  t.strictSame(await remarks(edited(example('pravega-v1beta1'), ['cpu: 2', 'cpu: 2.50'])), []);
  t.match(await remarks(`${HEAD}spec: {zzz: 18446744073709551615}`), [/is read as 18446744073709552000; quote it/]);
  t.notMatch((await remarks(`${example('redis-replica')}  sentinel: {password: 123456}`)).join(), '123456');
});

t.test('what a repeated key or object loses is said, whatever its kind', async (t) => {
  t.strictSame(await remarks(`${HEAD}spec:\n  size: 1\n  size: 2\n`), [
    'f:6:3: warning: spec.size: duplicate key; the value on line 5 is lost',
  ]);
  t.strictSame(await remarks(`${HEAD}spec:\n  <<: {size: 1}\n  size: 2\n`), []);
  t.match(await remarks(`${HEAD}spec:\n  size: 2\n  <<: {size: 1}\n`), [
    /^f:6:3: .*overridden by <<, so the value on line 5/,
  ]);
  t.match((await remarks(`${HEAD}apiVersion: v1\nkind: Secret\n`))[1], /^f:5:1: warning: kind: .*is a --- missing\?$/);
  t.match(await remarks('kind: List\nitems:\n- {apiVersion: v1, kind: A, a: 1, a: 2}'), [
    /^f:3:35: warning: a: duplicate/,
  ]);
  t.match(await remarks(`${HEAD}---\n${HEAD}`), [/^f:3:12: warning: metadata.name: is used again at f:7:12/]);
});

t.test('a kind that nothing serves is named, unless another operator shares its group', async (t) => {
  const manifest = (apiVersion, kind) => `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: {name: a}\n`;
  const cache = manifest('hazelcast.com/v1alpha1', 'Cache');
  t.strictSame(await remarks(cache), [
    'f:2:1: warning: kind: "Cache" is not served; of hazelcast.com, Keelhook serves Hazelcast, ReplicatedMap, MultiMap, Queue, Topic, Map',
  ]);
  t.match(await remarks(manifest('pravega.pravega.io/v1beta1', 'Stream')), [/"Stream" is not served/]);
  t.strictSame(await remarks(manifest('risingwave.risingwavelabs.com/v1alpha1', 'RisingWave')), []);
  t.strictSame(await remarks(manifest('v1', 'Secret')), []);
  const besideVendor = operators
    .filter(({ definition }) => definition.name === 'hazelcast')
    .map((operator) => withSettings(operator, { mode: 'vendor' }));
  t.strictSame(findingsOnRest(besideVendor, readDocuments(Buffer.from(cache), 'f')), []);
});
