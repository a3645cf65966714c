import t from 'tap';
import { toJson } from '#dist/kit/base/exact-json.js';
import { Mask } from '#dist/preview/diff/mask.js';
import { describeChange } from '#dist/preview/diff/text.js';
import { changesOf, edited, example } from '#support/diff.js';

const masked = (value) => new Mask().apply(value);

t.test('credentials inside text are hidden, and the rest stays', async (t) => {
  for (const [text, expected] of [
    ['user=a\nconnection-password=hunter 2\nb=c', 'user=a\nconnection-password=(hidden 1)\nb=c'],
    ['hive.s3.aws-secret-key : hun\\\n  ter2\nb=c', 'hive.s3.aws-secret-key : (hidden 1)\nb=c'],
    ['-Da=b -Dauth.password=hunter 2 -Xmx1g', '-Da=b -Dauth.password=(hidden 1) -Xmx1g'],
    ['save 1 1\nrequirepass hunter2\n', 'save 1 1\nrequirepass (hidden 1)\n'],
    ['user ann on >hunter2 +@all', 'user ann (hidden 1)'],
    ['run --password hunter2', 'run --password (hidden 1)'],
    ['url=jdbc:mysql://ann:hunt@er2@db:3306/x', 'url=jdbc:mysql://ann:(hidden 1)@db:3306/x'],
    ['url=jdbc:mysql://db/x?user=a&password=hunter2', 'url=jdbc:mysql://db/x?user=a&password=(hidden 1)'],
    [
      '<name>fs.s3a.secret.key</name>\n <value>hunter2</value>',
      '<name>fs.s3a.secret.key</name>\n <value>(hidden 1)</value>',
    ],
    ['<password>hunter2</password>', '<password>(hidden 1)</password>'],
    ['{\n"apiKey": "hunter2"\n}', '{\n"apiKey": (hidden 1)\n}'],
    ['a\n-----BEGIN PRIVATE KEY-----\nhun\nter2\n-----END', 'a\n-----BEGIN PRIVATE KEY-----\n(hidden 1)\n-----END'],
  ]) {
    t.equal(masked(text), expected);
  }
  for (const text of ['password=${ENV:DB}', 'http://host:8080/a@b', 'passive=true', '<name>a</name><value>b</value>']) {
    t.equal(masked(text), text);
  }
});

t.test('fields are hidden by their names, and equal values share a number', async (t) => {
  const env = [
    { name: 'DB_PASS', value: 'a' },
    { name: 'USER', value: 'ann' },
  ];
  t.strictSame(masked({ password: 1234, env, args: ['--token', 'a', 'b'], secretName: 's' }), {
    password: '(hidden 1)',
    env: [{ name: 'DB_PASS', value: '(hidden 2)' }, env[1]],
    args: ['--token', '(hidden 2)', 'b'],
    secretName: 's',
  });
});

t.test('no kind shows an inline credential, or a hash of it, when it is added, changed or removed', async (t) => {
  for (const [name, from, to] of [
    ['presto-minimal', 'connector.name=tpch', 'connector.name=tpch\n      connection-password=hunter2'],
    ['presto-minimal', 'workers: 2', 'env: [{name: DB_PASSWORD, value: hunter2}]'],
    ['pravega-v1beta1', '    options:', '    options:\n      controller.auth.tokenSigningKey: hunter2 and hunter'],
    ['redis-replica', '  redis:', '  sentinel: {password: hunter2}\n  redis:'],
    ['hazelcast-minimal', 'clusterSize: 3', 'jvm: {args: [-Dtrust.password=hunter2]}'],
  ]) {
    const old = edited(example(name), [from, to]);
    const changes = [
      ...(await changesOf('', old)),
      ...(await changesOf(old, edited(old, ['hunter2', 'hunter3']))),
      ...(await changesOf(old, '')),
    ];
    const output = toJson(changes) + changes.map((change) => describeChange(change, false)).join('');
    t.match(output, '(hidden 1)', name);
    t.notMatch(output, /hunter|aHVudGVy|[\da-f]{32}/, name);
  }
});
