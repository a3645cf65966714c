import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { toJson } from '#dist/kit/base/exact-json.js';
import { fieldName } from '#dist/kit/base/findings.js';
import { isSmallSpec } from '#dist/kit/contract/parent.js';
import { planWrites } from '#dist/model/apply.js';
import { keelhook } from '#support/cli.js';
import {
  admitted,
  basesOf,
  casesOf,
  fieldsOf,
  hook,
  operators,
  sampleOf,
  webhook,
  withField,
} from '#support/inputs/fields.js';
import { stored } from '#support/offline.js';
import { scratch } from '#support/paths.js';
import { beta, pravega } from '#support/pravega/index.js';
import { presto, prestoCluster } from '#support/presto/index.js';
import { redis, redisCluster } from '#support/redis/index.js';

const BILLIONS = 2_000_000_000;
/** CPU time, which a busy machine does not stretch. Linear work on these inputs takes a fraction of it. */
const MAX_CPU_SECONDS = 3;

const running = async (operator, parent) =>
  planWrites(stored(parent), [], (await hook(operator, parent)).children).map(({ object }) => object);

/** Whatever is admitted must also be planned. Returns the denial's message, if any. */
async function judged(t, operator, object, label) {
  const before = process.cpuUsage();
  const { result, denial } = await admitted(object);
  if (result) await hook(operator, result);
  const seconds = process.cpuUsage(before).user / 1e6;
  if (seconds > MAX_CPU_SECONDS) t.fail(`${operator.type.kind} ${label} took ${seconds} s of CPU`);
  return denial?.status.message;
}

/** The kit's affinity block recurs in most kinds, and is half of all fields. */
const once = (operator) => (item) => operator === redis || !/affinity/i.test(item.path.join());

t.test('two billion pods are denied, and change nothing when they are stored anyway', async (t) => {
  for (const operator of operators) {
    const children = await running(operator, basesOf(operator)[0]);
    for (const { path, set } of casesOf(operator, (node) => node.type === 'integer')) {
      if (!/^(?!maxUnavailable).*(?:replicas|workers|clusterSize)$/i.test(path.at(-1))) continue;
      t.match((await webhook('validate', set(BILLIONS), { old: set(1) })).fields, [fieldName(path)], fieldName(path));
      const { held, children: kept } = await hook(operator, set(BILLIONS), { children });
      t.strictSame([held.reason, planWrites(stored(set(1)), children, kept)], ['InvalidSpec', []]);
    }
  }
});

t.test('diff refuses two billion pods, and takes no harm from them in the old file', async (t) => {
  const cwd = scratch(t);
  for (const [name, segmentStoreReplicas] of Object.entries({ few: 1, many: BILLIONS })) {
    const object = beta({ version: '0.9.0', externalAccess: { enabled: true }, pravega: { segmentStoreReplicas } });
    writeFileSync(join(cwd, name), toJson(object));
  }
  for (const [files, expected] of [
    [
      ['few', 'many'],
      [2, 'segmentStoreReplicas: must be 1000 or less'],
    ],
    [
      ['many', 'many'],
      [0, '1 unchanged'],
    ],
    [
      ['many', 'few'],
      [1, 'example: changed'],
    ],
  ]) {
    const { code, stdout, stderr } = await keelhook(['diff', ...files], { cwd });
    t.match([code, stdout + stderr], expected, files.join(' to '));
  }
});

t.test('two billion in a workload or a status multiply nothing', async (t) => {
  for (const operator of operators) {
    for (const base of basesOf(operator).slice(0, 2)) {
      const children = (await running(operator, base)).map((child) =>
        child.spec?.replicas === undefined
          ? child
          : { ...child, spec: { ...child.spec, replicas: BILLIONS }, status: { replicas: BILLIONS } },
      );
      const counted = fieldsOf(operator.statusSchema, ['status'])
        .filter(({ node }) => node.maximum >= BILLIONS)
        .reduce((object, { path }) => withField(operator.statusSchema, object, path, BILLIONS), base);
      const upgrading = operator === pravega ? { ...counted, spec: { ...base.spec, version: '0.9.1' } } : counted;
      for (const parent of [counted, upgrading]) {
        t.ok((await hook(operator, parent, { children })).children.length < 1100, operator.type.kind);
      }
    }
  }
});

t.test('no long list or map takes long, or is admitted and then cannot be planned', async (t) => {
  let total = 0;
  for (const operator of operators) {
    const cases = [...casesOf(operator, (node) => node.items ?? node.additionalProperties)].filter(once(operator));
    for (const { path, node, set } of cases) {
      const items = Array.from({ length: 5000 }, (_, index) =>
        sampleOf(node.items ?? node.additionalProperties, index),
      );
      const value = node.items ? items : Object.fromEntries(items.map((item, index) => [`k${index}`, item]));
      await judged(t, operator, set(value), fieldName(path));
    }
    total += cases.length;
  }
  t.ok(total > 50, `${total} fields were tried`);
});

t.test('no long text makes a pattern backtrack, or is admitted and then cannot be planned', async (t) => {
  const runs = ['a', ':', '.', '-1', ' ', '$(', '\\'].map((unit) => `a${unit.repeat(100_000 / unit.length)}/a`);
  let total = 0;
  for (const operator of operators) {
    const cases = [...casesOf(operator, (node) => node.type === 'string' && !node.enum)].filter(once(operator));
    for (const { path, set } of cases) {
      for (const text of [runs.join(''), runs.slice(0, 4).join('')])
        await judged(t, operator, set(text), fieldName(path));
    }
    total += cases.length;
  }
  t.ok(total > 50, `${total} fields were tried`);
});

t.test("Presto's files are read in linear time", async (t) => {
  for (const unit of ['a', ' ', '\\', '\\\n', 'password=a\n', '\\u0041', '#\n', '${']) {
    const text = `a=${unit.repeat(300_000 / unit.length)}b`;
    const etcConfig = { 'config.properties': text, 'node.properties': text, 'jvm.config': text };
    const object = prestoCluster({ catalogConfig: { 'a.properties': text }, coordinatorConfig: { etcConfig } });
    t.match(await judged(t, presto, object, toJson(unit)), 'a child can be 255 KiB');
  }
  const huge = prestoCluster({ workerConfig: { etcConfig: { 'config.properties': 'a\n'.repeat(2 ** 20) } } });
  t.match(await judged(t, presto, huge, 'lines'), /^spec.workerConfig.etcConfig: makes a ConfigMap of 2048 KiB/);
});

t.test("Pravega's counts do not multiply each other", async (t) => {
  const exposed = (spec, rest) =>
    beta({
      version: '0.9.0',
      externalAccess: { enabled: true },
      pravega: { segmentStoreReplicas: 1000, segmentStoreLoadBalancerIP: '192.0.2.1', ...spec },
      ...rest,
    });
  const reservedPortList = Array.from({ length: 45_000 }, (_, index) => 65_000 - index);
  t.equal(await judged(t, pravega, exposed({}, { reservedPortList }), 'ports'), undefined);
  const annotated = exposed({ segmentStoreSvcAnnotations: { note: 'a'.repeat(60_000) } });
  t.equal(await judged(t, pravega, annotated, 'annotations'), 'spec: makes children of more than 16 MiB in all');
  t.equal((await hook(pravega, annotated)).held.reason, 'InvalidSpec');
  const mounted = exposed({ options: { emptyDirVolumeMounts: 'a=/a,'.repeat(200_000) } });
  t.match(await judged(t, pravega, mounted, 'mounts'), 'emptyDirVolumeMounts: must list at most 1000 mounts');
});

t.test('a spec whose child would be too large is denied', async (t) => {
  const annotations = { note: 'a'.repeat(300_000) };
  const message = /^spec: makes \w+ \S+ \d+ KiB as JSON; a child can be 255 KiB$/;
  t.match(await judged(t, redis, redisCluster({ redis: { annotations } }), ''), message);
});

t.test('the fullest Presto spec that counts as small still fits its children', async (t) => {
  const names = Array.from({ length: 2000 }, (_, index) => index.toString(36));
  const places = {
    etcConfig: (files) => ({ workerConfig: { etcConfig: files } }),
    catalogConfig: (files) => ({ catalogConfig: files }),
    coresite: (files) => ({ coresite: files }),
  };
  for (const [place, specWith] of Object.entries(places)) {
    for (const layout of ['legacy', 'prestodb']) {
      const withFiles = (count) =>
        prestoCluster(
          { layout, ...specWith(Object.fromEntries(names.slice(0, count).map((name) => [name, '']))) },
          { name: 'a'.repeat(40) },
        );
      const most = names.findIndex((_, count) => !isSmallSpec(withFiles(count + 1).spec));
      const { held, children } = await hook(presto, withFiles(most));
      t.strictSame([most > 800, held, children.length > 0], [true, undefined, true], `${place}, ${layout}`);
    }
  }
});

t.test('a small Pravega spec that repeats a long directory for each plug-in is denied', async (t) => {
  const authHandlers = Array(120).fill({ image: 'a', source: '/a' });
  const cluster = beta({ pravega: { authImplementations: { mountPath: `/${'a'.repeat(2000)}`, authHandlers } } });
  t.ok(isSmallSpec(cluster.spec));
  t.match(await judged(t, pravega, cluster, 'plug-ins'), /^spec.pravega: makes an object of the \S+ pods larger than/);
});
