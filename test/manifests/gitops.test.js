// Runs the published health checks, Argo CD's in Lua and Flux's in CEL, on the statuses that the kinds really give.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { evaluate } from '@marcbachmann/cel-js';
import { operators } from 'keelhook';
import { applyManifest, healthyCluster, settle } from 'keelhook/testing';
import t from 'tap';
import { LuaFactory } from 'wasmoon';
import { parse } from 'yaml';
import { replacedAt } from '#dist/kit/base/json.js';
import { step } from '#dist/model/settle.js';
import { generationOf } from '#support/inputs/generators.js';
import { NOW, stored } from '#support/offline.js';
import { ROOT } from '#support/paths.js';
import { backupOf, redisBackup } from '#support/redis/backups.js';

const read = (file) => readFileSync(join(ROOT, file), 'utf8');
const scripts = parse(read('manifests/gitops/argocd-health.yaml')).data;
const [flux] = parse(/```yaml\n(spec:\n {2}wait.*?)```/s.exec(read('docs/operate/gitops.md'))[1]).spec.healthCheckExprs;
const lua = await new LuaFactory().createEngine({ enableProxy: false });

async function verdictsOn({ definition: { resource } }, { parent }) {
  const object = JSON.parse(JSON.stringify(parent));
  lua.global.set('obj', object);
  const argo = await lua.doString(scripts[`resource.customizations.health.${resource.group}_${resource.kind}`]);
  return [argo.status, ['failed', 'current'].find((name) => evaluate(flux[name], object)) ?? 'in progress'];
}

const NO_REPLICAS = {
  PrestoCluster: ['spec', 'workers'],
  RedisCluster: ['spec', 'redis', 'replicas'],
  Hazelcast: ['spec', 'clusterSize'],
};

function withBrokenImages(world) {
  const waiting = { reason: 'ImagePullBackOff', message: 'no such image' };
  const status = { phase: 'Pending', containerStatuses: [{ name: 'main', state: { waiting } }] };
  return { ...world, others: world.others.map((other) => (other.kind === 'Pod' ? { ...other, status } : other)) };
}

t.test('RedisBackup', async (t) => {
  const verdictsAt = async (status) =>
    verdictsOn(
      redisBackup,
      (await step(redisBackup, { parent: stored({ ...backupOf(), status }), children: [], others: [] }, NOW)).world,
    );
  t.strictSame(await verdictsAt(undefined), ['Progressing', 'in progress']);
  t.strictSame(await verdictsAt({ phase: 'Completed' }), ['Healthy', 'current']);
  t.strictSame(await verdictsAt({ phase: 'Failed' }), ['Degraded', 'failed']);
});

const runsPods = ({ statusSchema, type }) => statusSchema.properties.conditions && type.kind !== 'RedisBackup';

for (const operator of operators.filter(runsPods)) {
  const { kind } = operator.type;
  t.test(kind, async (t) => {
    const { examples, others } = await generationOf(operator);
    const [example] = examples.toSorted((a, b) => JSON.stringify(a).length - JSON.stringify(b).length);
    const created = (manifest) => applyManifest(operator, manifest).then((world) => ({ ...world, others }));
    const synced = async (world) => (await step(operator, world, NOW)).world;
    const running = async (manifest) => settle(operator, await created(manifest), { react: healthyCluster, from: NOW });
    const expect = async (world, ...verdicts) => t.strictSame(await verdictsOn(operator, world), verdicts);

    const starting = await synced(await created(example));
    await expect(starting, 'Progressing', 'in progress');
    const pause = (world) => replacedAt(world, ['parent', 'metadata', 'annotations'], { 'keelhook/paused': 'true' });
    await expect(await synced(pause(starting)), 'Suspended', 'in progress');
    const world = await running(example);
    await expect(await synced(withBrokenImages(world)), 'Degraded', 'failed');
    const path = NO_REPLICAS[kind];
    if (path === undefined) return expect(world, 'Healthy', 'current');
    await expect(await running(replacedAt(example, path, 0)), 'Healthy', 'current');
    await expect(await synced(replacedAt(world, ['parent', ...path], -1)), 'Degraded', 'failed');
  });
}
