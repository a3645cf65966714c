import t from 'tap';
import { hazelcast } from '#support/hazelcast/index.js';
import { admit, sync } from '#support/offline.js';
import { operatorOf } from '#support/overrides.js';
import { beta } from '#support/pravega/index.js';
import { prestoCluster } from '#support/presto/index.js';
import { redisCluster } from '#support/redis/index.js';

const passwordSecret = { name: 'login', key: 'password' };
const redis = (services, rest) => redisCluster({ redis: { replicas: 2 }, passwordSecret, services, ...rest });
const pravega = (type, fields) =>
  beta({
    version: '0.13.0',
    bookkeeperUri: 'bookies:3181',
    externalAccess: { enabled: type !== 'ClusterIP', type },
    pravega: { segmentStoreReplicas: 2, ...fields },
  });
const named = (port, { nodePort, ...options }) => ({ ...options, nodePorts: nodePort && { [port]: nodePort } });

/** By the name of each client Service: a manifest that gives it this type and these options. */
const SERVICES = {
  'demo-redis': (type, options) => redis([{ name: 'master', type, ...options }]),
  'demo-redis-slave': (type, options) => redis([{ name: 'slave', type, ...options }]),
  'hz-client': (type, options) => hazelcast({ service: { type, ...options } }),
  p1: (type, options) => prestoCluster({ serviceType: type, service: named('http', options) }),
  'example-pravega-controller': (type, options) => pravega(type, { controllerService: named('rest', options) }),
  'example-pravega-segment-store-0': (type, options) =>
    pravega(type, { segmentStoreService: named('server', options) }),
};

async function outcome(manifest, old) {
  const operator = operatorOf(manifest);
  const { object, problems, warnings } = await admit(operator, manifest, { old });
  const { child, children } = object ? await sync(operator, object) : {};
  const ofServices = warnings.filter((text) => /ervice/.test(text.split(':')[0]));
  return { problems, warnings: ofServices, children, service: (name) => child('Service', name) };
}

const METADATA = { labels: { team: 'web' }, annotations: { 'example.com/internal': 'true' } };
const EXTERNAL = {
  externalTrafficPolicy: 'Local',
  loadBalancerSourceRanges: ['10.0.0.0/8'],
  loadBalancerClass: 'example.com/lb',
};
const ALL = { ...METADATA, ...EXTERNAL, internalTrafficPolicy: 'Local', nodePort: 30_100 };

for (const [name, manifestOf] of Object.entries(SERVICES)) {
  t.test(name, async (t) => {
    const plain = (await outcome(manifestOf('LoadBalancer', {}))).service(name);
    const { service, warnings } = await outcome(manifestOf('LoadBalancer', ALL));
    const [first, ...others] = plain.spec.ports;
    t.strictSame(warnings, []);
    t.strictSame(service(name), {
      ...plain,
      metadata: { ...plain.metadata, ...METADATA, labels: { ...plain.metadata.labels, team: 'web' } },
      spec: {
        ...plain.spec,
        ...EXTERNAL,
        internalTrafficPolicy: 'Local',
        ports: [{ ...first, nodePort: 30_100 }, ...others],
      },
    });

    const internal = await outcome(manifestOf('ClusterIP', { ...EXTERNAL, nodePort: 30_100 }));
    t.strictSame(internal.children, (await outcome(manifestOf('ClusterIP', {}))).children);
    t.equal(internal.warnings.filter((text) => /has no effect unless the Service is a/.test(text)).length, 4);

    const [label] = Object.keys(plain.metadata.labels);
    for (const [options, expected] of [
      [{ labels: { [label]: 'other' } }, /is already set by Keelhook/],
      [{ labels: { 'controller-uid': 'a' } }, /is reserved for Metacontroller/],
      [{ annotations: { large: 'a'.repeat(140_000) } }, /annotations of the Service larger/],
      ...['10.0.0.1', '10.0.0.0/33', '010.0.0.0/8'].map((range) => [
        { loadBalancerSourceRanges: [range] },
        /a range of/,
      ]),
    ]) {
      t.match((await outcome(manifestOf('LoadBalancer', options))).problems.join('\n'), expected);
    }
    t.match((await outcome(manifestOf('NodePort', { nodePort: 80 }))).warnings.join('\n'), /only 30000 to 32767/);

    const classed = manifestOf('LoadBalancer', EXTERNAL);
    t.match((await outcome(classed, manifestOf('LoadBalancer', {}))).problems, [
      /loadBalancerClass: cannot be changed/,
    ]);
    t.strictSame((await outcome(classed, manifestOf('NodePort', {}))).problems, []);
  });
}

t.test('node ports', async (t) => {
  const twice = ['master', 'slave'].map((name) => ({ name, type: 'NodePort', nodePort: 30_100 }));
  t.match((await outcome(redis(twice))).problems, [/services\[1\]\.nodePort: gives two ports the same node port/]);
  const presto = prestoCluster({ serviceType: 'NodePort', service: { nodePorts: { https: 30_443 } } });
  t.match((await outcome(presto)).warnings, [/nodePorts\.https: has no effect, as the Service has no such port/]);

  const stores = (nodePorts) => outcome(pravega('NodePort', { segmentStoreService: { nodePorts } }));
  const spaced = await stores({ server: 30_100, cli: 30_102 });
  t.strictSame(
    spaced.service('example-pravega-segment-store-1').spec.ports.map(({ nodePort }) => nodePort),
    [30_101, 30_103],
  );
  t.match((await stores({ server: 30_100, cli: 30_101 })).problems, [/gives two ports the same node port/]);
  const template = ({ children }) => children.find(({ kind }) => kind === 'StatefulSet').spec.template;
  t.strictNotSame(template(spaced), template(await stores({ server: 30_200 })), 'a store reads its port as it starts');
  t.strictSame(template(spaced), template(await stores({ server: 30_100 })));
});

t.test('headless Services take labels and annotations', async (t) => {
  const entry = { name: 'sentinel', type: 'LoadBalancer', ...METADATA };
  const { service, warnings } = await outcome(redis([entry], { sentinel: { replicas: 3 } }));
  t.has(service('demo-sentinel-peer'), { metadata: METADATA, spec: { clusterIP: 'None', type: undefined } });
  t.match(warnings, [/type: has no effect; the sentinels' Service is headless/]);
  t.match((await outcome(redis([{ name: 'sentinel', ...METADATA }]))).warnings, [/there is no sentinel Service/]);
  const stores = await outcome(pravega('ClusterIP', { segmentStoreService: METADATA }));
  t.has(stores.service('example-pravega-segmentstore-headless').metadata, METADATA);
});

t.test('a Service that lets anyone in from outside is warned of', async (t) => {
  const warnings = async (manifest) => (await outcome(manifest)).warnings;
  const open = (name, type) => redis([{ name, type }], { passwordSecret: undefined });
  t.match(await warnings(open('master', 'LoadBalancer')), [/services\[0\]\.type: .* sets no password/]);
  t.match(await warnings(open('slave', 'NodePort')), [/services\[0\]\.type: .* sets no password/]);
  t.strictSame(await warnings(open('master', 'ClusterIP')), []);
  t.match(await warnings(hazelcast({ service: { type: 'NodePort' } })), [/asks for no password/]);
});
