// Hostile text must reach each program just where plain text does, letter for letter, or else be denied.
import t from 'tap';
import { fieldName } from '#dist/kit/base/findings.js';
import { sameJson } from '#dist/kit/base/json.js';
import { parseProperties } from '#dist/operators/presto/config/properties.js';
import { consumers, TRAP } from '#support/consumers.js';
import { hazelcast, operatorOf } from '#support/hazelcast/index.js';
import { admitted, casesOf, hook, operators, webhook } from '#support/inputs/fields.js';
import { stored } from '#support/offline.js';
import { beta, pravega } from '#support/pravega/index.js';
import { presto, prestoCluster } from '#support/presto/index.js';
import { lacks } from '#support/programs.js';

const TOKEN = 'qzq';
const PLAIN = `${TOKEN}plain${TOKEN}`;
const HOSTILE = [`'$(${TRAP})`, `"'`, `$(${TRAP})`, `\`${TRAP}\``, `\n${TRAP}\n`, '\ra=b'].map(
  (text) => TOKEN + text + TOKEN,
);

const options = { skip: await lacks('/bin/sh', 'printenv') };
const consume = consumers(t, TOKEN);
const swapped = (seen, text) =>
  JSON.parse(JSON.stringify(seen).replaceAll(PLAIN, () => JSON.stringify(text).slice(1, -1)));

/** A structure's text ends up in the file of its Hazelcast. */
async function rendered(operator, object) {
  if (object.spec.hazelcastResourceName === undefined) return (await hook(operator, object)).children;
  const related = [{ ...stored(object), status: { state: 'Success' } }];
  return (await hook(operatorOf('Hazelcast'), hazelcast(), { related })).children;
}

/** Returns the faults, and how many of the hostile texts a program received. */
async function tryHostile(operator, make, pathOf, render = rendered) {
  const result = { faults: [], received: 0 };
  const harmless = await admitted(make(PLAIN));
  let plain;
  for (const text of HOSTILE) {
    const { result: object, denial } = await admitted(make(text));
    const where = fieldName(pathOf(text));
    if (denial) {
      if (!denial.fields.includes(where) && harmless.result) result.faults.push(`${where}: blamed on ${denial.fields}`);
      continue;
    }
    const seen = await consume(await render(operator, object));
    plain ??= await consume(await render(operator, harmless.result));
    const isCode = seen.some(({ isInScript, isSprung }) => isInScript || isSprung);
    if (isCode || !sameJson(seen, swapped(plain, text))) result.faults.push(`${where}: ${JSON.stringify(text)}`);
    if (seen.length > 0) result.received++;
  }
  return result;
}

t.test('the shell that these tests use does run what is not quoted', options, async (t) => {
  const data = { ZK_URL: 'zk', JAVA_OPTS: HOSTILE[2] };
  t.match(await consume([{ kind: 'ConfigMap', data }]), [{ isSprung: true }]);
});

t.test('quotes, $(), backticks and line breaks stay data in every field and key', options, async (t) => {
  const isFree = (node) => node.type === 'string' && !node.enum;
  let received = 0;
  for (const operator of operators) {
    const results = [];
    for (const { path, set } of casesOf(operator, isFree)) {
      if (/affinity/i.test(path.join()) && operator !== presto) continue;
      results.push(await tryHostile(operator, set, () => path));
    }
    for (const { path, set } of casesOf(operator, (node) => node.additionalProperties && !node.propertyNames)) {
      results.push(
        await tryHostile(
          operator,
          (key) => set('1', [...path, key]),
          (key) => [...path, key],
        ),
      );
    }
    t.strictSame(
      results.flatMap(({ faults }) => faults),
      [],
      `${operator.type.kind}: ${results.length} fields`,
    );
    received += results.reduce((sum, result) => sum + result.received, 0);
  }
  t.ok(received > 40, `${received} hostile texts reached a program`);
});

t.test("a ledger path stays data in Pravega's clean-up", options, async (t) => {
  const key = 'bookkeeper.ledger.path';
  const deleted = { deletionTimestamp: '2026-01-01T00:00:00Z' };
  const make = (text) =>
    beta({ version: '0.9.0', pravega: { options: { [key]: `/pravega/example/${text}` } } }, deleted);
  const cleanUp = async (operator, object) => {
    const cluster = {
      get: async ({ resource }) => (resource.kind === object.kind ? stored(object) : undefined),
      create() {},
    };
    return (await hook(operator, object, { name: 'finalize', cluster })).children.filter(({ kind }) => kind === 'Job');
  };
  const result = await tryHostile(pravega, make, () => ['spec', 'pravega', 'options', key], cleanUp);
  t.strictSame(result, { faults: [], received: 4 });
});

t.test("whatever ends one of Presto's files, the lines that Keelhook adds stay lines of their own", async (t) => {
  for (const text of [...HOSTILE, 'a\\', 'a\\\n', 'a\\\r', 'a\\\r\n', 'a\\\\', 'a\r', 'a\n#b\\']) {
    const written = `note=${text}`;
    const etcConfig = { 'config.properties': written, 'node.properties': written, 'jvm.config': `-D${written}` };
    const { children } = await hook(presto, prestoCluster({ coordinatorConfig: { etcConfig } }));
    const files = Object.assign({}, ...children.map(({ data }) => data));
    const [config, node, jvm] = Object.keys(etcConfig).map((name) => files[`coordinator.${name}`]);
    const label = JSON.stringify(text);
    t.equal(parseProperties(config).get('coordinator'), 'true', label);
    t.equal(parseProperties(node).get('node.environment'), 'production', label);
    t.equal(parseProperties(config).get('note'), parseProperties(`${written}\n`).get('note'), label);
    t.ok(jvm.startsWith(`-D${written}`) && jvm.endsWith('\n-Xmx1024M\n'), label);
  }
});

t.test('a JVM flag may still name a variable, and other shell syntax brings a warning', async (t) => {
  const judge = (flag) => webhook('validate', beta({ version: '0.9.0', pravega: { controllerJvmOptions: [flag] } }));
  const isMentioned = ({ warnings = [] }) => warnings.some((text) => text.includes('controllerJvmOptions[0]'));
  for (const flag of ['-XX:HeapDumpPath=/dump/$POD_NAME', '-Da=${B}', '-Xlog:gc*', '-Xms256m -Xmx512m']) {
    const answer = await judge(flag);
    t.strictSame([answer.allowed, isMentioned(answer)], [true, false], flag);
  }
  const answer = await judge('-Da=b;c');
  t.strictSame([answer.allowed, isMentioned(answer)], [true, true]);
});

t.test('a quoted flag that is already stored goes on working, and only a new one is denied', async (t) => {
  const quoted = '-XX:OnOutOfMemoryError="kill -9 %p"';
  const withFlags = (...controllerJvmOptions) => beta({ version: '0.9.0', pravega: { controllerJvmOptions } });
  const { result } = await admitted(withFlags());
  const old = {
    ...result,
    spec: { ...result.spec, pravega: { ...result.spec.pravega, controllerJvmOptions: [quoted] } },
  };
  const { held, children } = await hook(pravega, old);
  t.equal(held, undefined);
  t.ok(children.some(({ data }) => data?.JAVA_OPTS?.includes(quoted)));
  t.strictSame((await webhook('validate', withFlags('-Xss1m', quoted), { old })).fields, []);
  t.strictSame((await webhook('validate', withFlags(quoted, '-Da="b"'), { old })).fields, [
    'spec.pravega.controllerJvmOptions[1]',
  ]);
});
