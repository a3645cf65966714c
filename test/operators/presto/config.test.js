import t from 'tap';
import { jvmSize } from '#dist/kit/pod/jvm.js';
import { completeJvmConfig } from '#dist/operators/presto/config/jvm.js';
import { completeProperties, parseProperties } from '#dist/operators/presto/config/properties.js';
import { prestoBytes, prestoSeconds } from '#dist/operators/presto/config/units.js';

t.test("properties are read by Java's rules", async (t) => {
  const text = [
    'a=1',
    'b : 2 ',
    'c 3',
    '  # d=4 \\',
    '! e=5',
    'f=6\\',
    '   7',
    'a=8',
    'g\\=h=\\u0041',
    'i',
    '__proto__=9',
  ];
  const expected = [
    ['a', '8'],
    ['b', '2'],
    ['c', '3'],
    ['f', '67'],
    ['g=h', 'A'],
    ['i', ''],
    ['__proto__', '9'],
  ];
  for (const newline of ['\n', '\r\n', '\r'])
    t.strictSame([...parseProperties(text.join(newline))], expected, JSON.stringify(newline));
});

t.test("completion keeps the user's bytes, and appends only what is missing", async (t) => {
  for (const text of [
    '',
    'a=1',
    'a=1\n',
    'a=1\r\n',
    'a=1\r',
    '# b=no',
    'a=1\\',
    'a=1\\\n',
    'a=1\\\r\n',
    'a=1\\\r',
    'a=1\\\\',
  ]) {
    const completed = completeProperties(text, { b: '2' });
    t.ok(completed.startsWith(text), JSON.stringify(text));
    t.strictSame([...parseProperties(completed)], [...parseProperties(text), ['b', '2']]);
  }
  t.equal(completeProperties('b : mine', { b: '2' }), 'b : mine');
});

t.test("text copied from the user's other file stays one value", async (t) => {
  const value = '${ENV:A}\nnode.data-dir=/ \\';
  t.strictSame([...parseProperties(completeProperties('', { key: value }))], [['key', value]]);
});

t.test('the heap is 70% of the limit, else of the request, else 1 GiB', async (t) => {
  const heapFor = (resources) => completeJvmConfig('-server', resources);
  t.equal(heapFor({ limits: { memory: '10Gi' }, requests: { memory: '1Gi' } }), '-server\n-Xmx7168M\n');
  t.equal(heapFor({ requests: { memory: '2G' } }), '-server\n-Xmx1335M\n');
  t.equal(heapFor({ limits: { memory: '0' } }), '-server\n-Xmx1024M\n');
  t.equal(completeJvmConfig('# -Xmx1G\n'), '# -Xmx1G\n-Xmx1024M\n');
  for (const own of ['-Xmx1G', ' -XX:MaxRAMPercentage=50']) t.equal(completeJvmConfig(own), own);
});

t.test('sizes count in 1024s, and durations round up', async (t) => {
  t.strictSame(['1B', '1.5kB', '2 GB', '1PB'].map(prestoBytes), [1, 1536, 2 ** 31, 2 ** 50]);
  t.strictSame(['512', '1k', '2G', '1t'].map(jvmSize).map(Number), [512, 1024, 2 ** 31, 2 ** 40]);
  t.strictSame(['1ms', '1500ms', '1.1m', '1h', '1d', '0s'].map(prestoSeconds), [1, 2, 66, 3600, 86_400, 0]);
});
