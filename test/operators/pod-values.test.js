// Values that every kind must treat alike, wherever its spec keeps them.
import t from 'tap';
import { operators } from '#dist/operators/index.js';
import { admit, sync } from '#support/offline.js';

const kinds = Object.fromEntries(operators.map((operator) => [operator.type.kind, operator]));
const manifest = (kind, spec) => ({ apiVersion: kinds[kind].type.apiVersion, kind, metadata: { name: 'shop' }, spec });
const judge = (kind, spec, old) => admit(kinds[kind], manifest(kind, spec), { old: old && manifest(kind, old) });
const pravega = (fields) => ({ version: '0.12.0', bookkeeperUri: 'bookies:3181', pravega: fields });
const container = (name, fields) => ({ name, image: 'registry.example.com/tool:1', ...fields });

/** The write is denied for this field, and an object that is already stored carries on. */
async function refuses(t, kind, spec, expected) {
  t.match((await judge(kind, spec)).problems.join('\n'), expected);
  t.equal((await sync(kinds[kind], manifest(kind, spec))).held, undefined);
}

t.test('bytes in thousandths are denied', async (t) => {
  const limits = { memory: '700m' };
  const hint = (path) => `${path}: 700m is less than 1Mi; check its unit (m is thousandths, Mi is MiB)`;
  await refuses(t, 'RedisCluster', { redis: { limits } }, hint('spec.redis.limits.memory'));
  await refuses(t, 'RedisCluster', { redis: { requests: { storage: '700m' } } }, hint('spec.redis.requests.storage'));
  await refuses(t, 'Hazelcast', { resources: { limits } }, hint('spec.resources.limits.memory'));
  const controller = pravega({ controllerResources: { limits } });
  await refuses(t, 'PravegaCluster', controller, hint('spec.pravega.controllerResources.limits.memory'));
  const sidecar = pravega({ segmentStoreContainers: [container('side', { resources: { limits } })] });
  await refuses(t, 'PravegaCluster', sidecar, hint('segmentStoreContainers[0].resources.limits.memory'));
  const volume = pravega({ segmentStoreAdditionalVolumes: [{ name: 'tmp', emptyDir: { sizeLimit: '700m' } }] });
  await refuses(t, 'PravegaCluster', volume, hint('emptyDir.sizeLimit'));
});

t.test('thousandths of a core, zero, and how the API server spells 1.2Gi are admitted', async (t) => {
  const redis = { limits: { cpu: '700m', memory: '1288490188800m' }, requests: { memory: '0', storage: '4Gi' } };
  t.strictSame((await judge('RedisCluster', { redis })).problems, []);
});

t.test("Keelhook's own annotations cannot be given to pods", async (t) => {
  const annotations = { 'keelhook/planned-template': 'x' };
  const expected = /keelhook\/planned-template.*: names under keelhook\/ are Keelhook's own/;
  await refuses(t, 'PrestoCluster', { workerConfig: { annotations } }, expected);
  await refuses(t, 'RedisCluster', { redis: { annotations } }, expected);
  await refuses(t, 'Hazelcast', { annotations }, expected);
  await refuses(t, 'PravegaCluster', pravega({ controllerPodAnnotations: annotations }), expected);
});

t.test('a seccomp profile must stay below the profile directory', async (t) => {
  const seccompProfile = { type: 'Localhost', localhostProfile: 'a/../../b.json' };
  const expected = /seccompProfile\.localhostProfile: must be a relative path without '\.\.'/;
  await refuses(t, 'RedisCluster', { redis: { podSecurityContext: { seccompProfile } } }, expected);
  const containers = [container('side', { securityContext: { seccompProfile } })];
  await refuses(t, 'PravegaCluster', pravega({ segmentStoreContainers: containers }), expected);
  const fine = { seccompProfile: { type: 'Localhost', localhostProfile: 'a/b..json' } };
  t.strictSame((await judge('RedisCluster', { redis: { podSecurityContext: fine } })).problems, []);
});

t.test('two items that Metacontroller would merge into one are denied', async (t) => {
  const withSidecar = (fields) => pravega({ segmentStoreContainers: [container('side', fields)] });
  const ports = ['TCP', 'UDP'].map((protocol) => ({ name: protocol.toLowerCase(), containerPort: 53, protocol }));
  await refuses(t, 'PravegaCluster', withSidecar({ ports }), /ports\[1\]\.containerPort: is the same as in item 0/);
  const env = ['a', 'b'].map((value) => ({ name: 'MODE', value }));
  await refuses(t, 'PravegaCluster', withSidecar({ env }), /env\[1\]\.name: is the same as in item 0/);
  const distinct = [{ containerPort: 53 }, { containerPort: 54 }];
  t.strictSame((await judge('PravegaCluster', withSidecar({ ports: distinct }))).problems, []);
});

t.test('init containers can only be changed in ways that keep their order', async (t) => {
  const spec = (...names) => pravega({ controllerInitContainers: names.map((name) => container(name)) });
  const problems = async (to, from) => (await judge('PravegaCluster', spec(...to), spec(...from))).problems;
  t.match(await problems(['new', 'a'], ['a']), [/controllerInitContainers: would run in the order "a"; "new"/]);
  t.match(await problems(['b', 'a'], ['a', 'b']), [/would run in the order "a"; "b"/]);
  t.strictSame(await problems(['b', 'new'], ['a', 'b']), []);
  t.strictSame(await problems(['new', 'renamed'], ['a']), []);
});
