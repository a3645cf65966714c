// What the published images need of a pod, over the rendered children of every release.
import t from 'tap';
import { isBelow } from '#dist/kit/kube/image.js';
import { quantityValue } from '#dist/kit/kube/quantity.js';
import { jvmOption, jvmSize } from '#dist/kit/pod/jvm.js';
import { admit, stored, sync } from '#support/offline.js';
import { bookieFlags, bookieSettings, pravegaFlags } from '#support/pravega/entry-point.js';
import { alpha, beta, containerOf, pravega } from '#support/pravega/index.js';
import { brokenAt, World } from '#support/pravega/world.js';
import { merged } from '../../simulation/api-server.js';

const RELEASES = ['0.4.0', '0.5.1', '0.6.2', '0.7.0', '0.8.1', '0.9.1', '0.10.2', '0.11.0', '0.12.0', '0.13.0'];
const [STORE, CONTROLLER] = ['pravega-segmentstore', 'pravega-controller'];
const CACHE = 'pravegaservice.cache.size.max';

const limited = (memory) => {
  const resources = { limits: { cpu: 1, memory } };
  return { bookkeeper: { resources }, pravega: { controllerResources: resources, segmentStoreResources: resources } };
};
const flagged = (...flags) => ({
  bookkeeper: { bookkeeperJVMOptions: { extraOpts: flags } },
  pravega: { controllerjvmOptions: flags, segmentStoreJVMOptions: flags },
});
const ecs = (address) => ({ pravega: { tier2: { ecs: { bucket: 'b', credentials: 'keys', ...address } } } });

/** Every release admits these. */
const SOUND = [
  {},
  { externalAccess: { enabled: true } },
  { externalAccess: { enabled: true, type: 'NodePort' } },
  { externalAccess: { enabled: true }, pravega: { segmentStoreLoadBalancerIP: '192.0.2.1' } },
  { zookeeperUri: 'a:2181,b.example.com:2181' },
  ecs({ uri: 'http://a', configUri: 'http://a' }),
  ...['400Mi', '1Gi', '1500M', '64Gi'].map(limited),
  ...['-Xmx256m', '-Xms700m', '-XX:MaxRAMPercentage=60.0', '-XX:MaxDirectMemorySize=700m'].map((flag) => flagged(flag)),
  { pravega: { options: { [CACHE]: 1_500_000_000 } } },
];

/** Each is denied, or else must run. */
const DOUBTFUL = [
  ...['zk', 'zk:2181/root', 'a:1;b:2', '[::1]:2181', 'a:1,', 'a:99999'].map((zookeeperUri) => ({ zookeeperUri })),
  ...['bookies', 'a:3181, b:3181', 'bk://a:3181'].map((bookkeeperUri) => ({ bookkeeperUri })),
  ...[{ uri: 'http://a' }, { configUri: 'http://a' }, { uri: 'http://a', configUri: ' ' }].map(ecs),
  ...['-Xmx2g', '-Xms2g', '-XX:MaxRAMFraction=1', '-Xms600m -Xmx500m'].map((flag) => flagged(flag)),
  { pravega: { segmentStoreJVMOptions: ['-XX:MaxDirectMemorySize=2g'] } },
  { pravega: { options: { [CACHE]: 2 ** 31 } } },
  { pravega: { segmentStoreJVMOptions: ['-XX:MaxDirectMemorySize=1g', `-D${CACHE}=${2 ** 30}`] } },
];

function sizesIn(flags) {
  const read = (name) => (jvmOption(flags, name) === undefined ? undefined : Number(jvmSize(jvmOption(flags, name))));
  const [initial = 0, heap] = [read(/^-Xms/), read(/^-Xmx/)];
  const [direct = heap, cache = 2 ** 32] = [read(/^-XX:MaxDirectMemorySize=/), read(new RegExp(`^-D${CACHE}=`))];
  return { initial, heap, direct, cache };
}

/** The needs that the pods of one workload leave unmet. */
function unmet(workload, { child }, version) {
  const container = containerOf(workload);
  const { name } = container;
  const env = child('ConfigMap', container.envFrom[0].configMapRef.name).data;
  const { initial, heap, direct, cache } = sizesIn(
    name === 'bookie' ? bookieFlags(env, version) : pravegaFlags(env, name),
  );
  const limit = quantityValue(container.resources.limits.memory);
  const ports = child('Service', `${workload.metadata.name}-0`)?.spec.ports;
  const isBefore = (other) => isBelow(version, other);
  const ecsAddress = env[isBefore('0.7.0') ? 'EXTENDEDS3_URI' : 'EXTENDEDS3_CONFIGURI'];
  const needs = {
    'one port': ports === undefined || ports.length === (isBefore('0.13.0') ? 1 : 2),
    recovery: name !== 'bookie' || bookieSettings(env, version).autoRecoveryDaemonEnabled === 'true',
    'a heap below the limit': initial <= heap && heap < limit,
    'room for the cache': name !== STORE || isBefore('0.11.0') || (cache < direct && heap + direct < limit),
    'a registry': container.image.startsWith('docker.io/'),
    'addresses to wait for': env.WAIT_FOR.split(',').every((item) => /^[\w.-]+:\d{1,4}$/.test(item)),
    'an ECS address': env.TIER2_STORAGE !== 'EXTENDEDS3' || Boolean(ecsAddress?.trim()),
    'no curl': !isBefore('0.5.0') || !JSON.stringify(container).includes('curl'),
  };
  return Object.keys(needs).flatMap((need) => (needs[need] ? [] : `${name} lacks ${need}`));
}

for (const version of RELEASES) {
  t.test(`Pravega ${version} can run what is admitted`, async (t) => {
    const faults = [];
    for (const flavour of isBelow(version, '0.9.0') ? [alpha, beta] : [beta]) {
      for (const spec of [...SOUND, ...DOUBTFUL]) {
        const manifest = flavour({ ...spec, version, bookkeeper: flavour === alpha ? spec.bookkeeper : undefined });
        const { object, problems, warnings } = await admit(pravega, manifest);
        const reply = object && (await sync(pravega, object));
        const workloads = reply?.children.filter((child) => child.spec?.template) ?? [];
        const found = workloads.flatMap((workload) => unmet(workload, reply, version));
        const isWarned = warnings.some((text) => text.startsWith('spec.externalAccess'));
        if (spec.externalAccess && isWarned !== isBelow(version, '0.5.0')) found.push('external access is misstated');
        if (SOUND.includes(spec)) found.push(...problems);
        faults.push(...found.map((fault) => `${manifest.apiVersion} ${JSON.stringify(spec)}: ${fault}`));
      }
    }
    t.strictSame(faults, []);
  });
}

async function flagsOf(manifest, component) {
  const { child } = await sync(pravega, (await admit(pravega, manifest)).object);
  return child('ConfigMap', `example-${component}`).data.JAVA_OPTS;
}

t.test('the sizes that a spec leaves open', async (t) => {
  const sized = (memory, ...flags) => beta({ pravega: merged(limited(memory), flagged(...flags)).pravega });
  t.match(await flagsOf(beta(), CONTROLLER), ' -Xmx512m ');
  t.match(await flagsOf(beta(), STORE), ` -Xmx512m -XX:MaxDirectMemorySize=1024m -D${CACHE}=536870912 `);
  t.match(await flagsOf(alpha(limited('6Gi')), STORE), / -Xms1g .* -Xmx3072m$/);
  t.match(await flagsOf(sized('4Gi', '-XX:MaxRAMPercentage=25'), CONTROLLER), ' -Xmx1024m ');
  t.notMatch(await flagsOf(beta({ pravega: { controllerResources: {} } }), CONTROLLER), '-Xm', 'no limit, no size');
  t.notMatch(await flagsOf(sized('1Gi', '-Xms$HEAP'), CONTROLLER), '-Xmx', 'none that may contradict a variable');
  const complete = sized('8Gi', '-Xmx1g', '-XX:MaxDirectMemorySize=5g');
  t.match(await flagsOf(complete, STORE), '=example -Xmx1g -XX:MaxDirectMemorySize=5g -Dbookkeeper');
});

t.test('no flag is lost in the merge', async (t) => {
  const flags = [
    ...['java.nio', 'java.lang'].flatMap((name) => ['--add-opens', `java.base/${name}=ALL-UNNAMED`]),
    ...['-XX:CompileCommand=exclude,A.b', '-XX:CompileCommand=exclude,A.c', '-Xms200m -Xmx300m', '-Xms100m'],
  ];
  t.match(await flagsOf(beta({ pravega: { controllerjvmOptions: flags } }), CONTROLLER), flags.join(' '));
});

t.test('the second port waits until no older segment store can start', async (t) => {
  const world = await World.running(beta({ version: '0.12.0', externalAccess: { enabled: true } }));
  const ports = () => world.get('Service', 'example-pravega-segment-store-0').spec.ports.length;
  world.waitingReason = brokenAt(CONTROLLER, '0.13.0', 'ContainerCreating');
  await world.edit({ version: '0.13.0' });
  await world.run();
  t.strictSame([world.condition('Upgrading').reason, ports()], ['Updating Controller', 1]);
  world.waitingReason = () => undefined;
  await world.run();
  t.strictSame([world.status.currentVersion, ports()], ['0.13.0', 2]);
});

t.test('a stored cluster keeps the image that names no registry', async (t) => {
  const imagesOf = async (object) =>
    (await sync(pravega, object)).children.flatMap((child) => (child.spec?.template ? containerOf(child).image : []));
  const expected = ['pravega/bookkeeper:0.4.0', 'pravega/pravega:0.4.0', 'pravega/pravega:0.4.0'];
  const image = (name) => ({ image: { repository: `pravega/${name}` } });
  for (const spec of [{ bookkeeper: {} }, { bookkeeper: image('bookkeeper'), pravega: image('pravega') }]) {
    const old = stored(beta(spec));
    t.strictSame((await imagesOf(old)).sort(), expected);
    t.strictSame((await imagesOf((await admit(pravega, alpha(), { old })).object)).sort(), expected, 'when replaced');
  }
  t.match(pravega.settings.zookeeperImage, /^docker\.io\//);
});
