// exposeExternally and highAvailabilityMode.
import t from 'tap';
import { healthyCluster } from '#dist/model/controllers.js';
import { settle, step } from '#dist/model/settle.js';
import { configOf, hazelcast, operatorOf } from '#support/hazelcast/index.js';
import { clusterOf } from '#support/hazelcast/world.js';
import { admit, NOW, stored, sync } from '#support/offline.js';

const operator = operatorOf('Hazelcast');
const [ADDRESS, ZONE] = ['keelhook/external-address', 'keelhook/zone'];
const NODE_PORTS = { hz: 30_000, 'hz-0': 30_010, 'hz-1': 30_011 };

const edited = (world, spec) => ({ ...world, parent: { ...world.parent, spec: { ...world.parent.spec, ...spec } } });
const running = (spec) =>
  settle(
    operator,
    { parent: stored(hazelcast({ clusterSize: 2, ...spec })), children: [], others: [] },
    { react: healthyCluster },
  );
const servicesOf = ({ children }) =>
  children
    .filter(({ kind }) => kind === 'Service')
    .map(({ metadata, spec }) => `${metadata.name} ${spec.clusterIP === 'None' ? 'headless' : spec.type}`)
    .sort();
const node = (name, addresses, zone) => ({
  ...{ apiVersion: 'v1', kind: 'Node', metadata: { name, labels: { 'topology.kubernetes.io/zone': zone } } },
  status: { addresses: Object.entries(addresses).map(([type, address]) => ({ type, address })) },
});
const NODES = [
  node('node-0', { InternalIP: '10.0.0.1', ExternalIP: '192.0.2.1' }, 'a'),
  node('node-1', { Hostname: 'node-1', InternalIP: '2001:db8::2' }),
];

/** One sync with the pods on nodes and the Services given their ports. No pod has an IP, so none is dialled. */
async function syncPlaced({ parent, children, others }, { nodes = NODES, ingress = {}, annotations = [] } = {}) {
  const pods = others.map((pod, index) => ({
    ...stored(pod, { annotations: { ...pod.metadata.annotations, ...annotations[index] } }),
    spec: { ...pod.spec, nodeName: `node-${index}` },
    status: { ...pod.status, podIP: undefined },
  }));
  const served = children.map((child) => {
    if (child.kind !== 'Service') return child;
    const { name } = child.metadata;
    const ports = child.spec.ports.map((port) => ({ ...port, nodePort: NODE_PORTS[name] }));
    return { ...child, spec: { ...child.spec, ports }, status: { loadBalancer: { ingress: ingress[name] } } };
  });
  const cluster = clusterOf([parent, ...nodes]);
  const { status } = await sync(operator, parent, { children: served, related: pods, cluster });
  const given = cluster.writes.map(({ name, change }) => [name, change.merge.metadata.annotations]);
  const condition = (wanted) => status.conditions.find(({ type }) => type === wanted);
  return { status, condition, given: Object.fromEntries(given) };
}

t.test('empty values, which earlier releases ran with, still change no child', async (t) => {
  const { children } = await sync(operator, hazelcast());
  const empty = hazelcast({ exposeExternally: {}, highAvailabilityMode: '' });
  t.strictSame((await sync(operator, empty)).children, children);
  t.strictSame((await admit(operator, empty)).warnings, [
    'spec.exposeExternally: has no effect while it is empty; set its type',
  ]);
});

t.test("the Services have the vendor's names, and lead only to the clients' port", async (t) => {
  const smart = await running({ exposeExternally: { type: 'Smart' } });
  t.strictSame(servicesOf(smart), ['hz LoadBalancer', 'hz-0 NodePort', 'hz-1 NodePort', 'hz-members headless']);
  const exposed = smart.children.filter(({ spec }) => ['NodePort', 'LoadBalancer'].includes(spec?.type));
  t.strictSame(
    exposed.map(({ spec }) => spec.ports.map(({ targetPort }) => targetPort)),
    [[5701], [5701], [5701]],
  );
  const config = configOf(smart.children.find(({ kind }) => kind === 'Secret'));
  t.equal(config['advanced-network'].join.kubernetes['service-dns'], 'hz-members.default.svc');
  const unisocket = await running({ exposeExternally: { type: 'Unisocket', discoveryServiceType: 'NodePort' } });
  t.strictSame(servicesOf(unisocket), ['hz NodePort', 'hz-members headless']);
});

t.test('a Service stays for as long as a pod relies on it', async (t) => {
  const once = async (world, spec) => servicesOf((await step(operator, edited(world, spec), NOW)).world);
  const smart = { exposeExternally: { type: 'Smart' } };
  t.has(await once(await running(), smart), ['hz headless', 'hz-0 NodePort', 'hz-1 NodePort', 'hz-members headless']);
  const exposed = await running(smart);
  const others = [
    stored(exposed.others[0], { annotations: { ...exposed.others[0].metadata.annotations, [ADDRESS]: 'a:1' } }),
  ];
  t.strictSame(await once({ ...exposed, others }, { exposeExternally: undefined }), [
    'hz-0 NodePort',
    'hz-members headless',
  ]);
  const balanced = { exposeExternally: { type: 'Smart', memberAccess: 'LoadBalancer' } };
  const changed = await once({ ...exposed, others }, balanced);
  t.strictSame(changed.slice(1, 3), ['hz-0 NodePort', 'hz-1 LoadBalancer']);
  t.ok((await once(await running(smart), { clusterSize: 1 })).includes('hz-1 NodePort'));
});

t.test('each member is given its address', async (t) => {
  const addresses = async (exposeExternally, seen) => {
    const { given, status } = await syncPlaced(await running({ exposeExternally }), seen);
    return [status.externalAddresses, ...Object.values(given).map((annotations) => annotations[ADDRESS])];
  };
  const discoveryServiceType = 'NodePort';
  t.strictSame(await addresses({ discoveryServiceType }), [
    '192.0.2.1:30000',
    '192.0.2.1:30010',
    '[2001:db8::2]:30011',
  ]);
  t.strictSame(await addresses({ discoveryServiceType, memberAccess: 'NodePortNodeName' }, { nodes: [] }), [
    ...['node-0:30000', 'node-0:30010', 'node-1:30011'],
  ]);
  const ingress = { hz: [{ ip: '192.0.2.9' }], 'hz-1': [{ hostname: 'lb.example.com' }] };
  t.strictSame(await addresses({ memberAccess: 'LoadBalancer' }, { ingress }), [
    '192.0.2.9:5701',
    'lb.example.com:5701',
  ]);
});

t.test('the status says what a pod waits for, and when a member gives out an old address', async (t) => {
  const world = await running({ exposeExternally: { type: 'Smart' } });
  t.match(await syncPlaced(world, { nodes: NODES.slice(1) }), {
    status: { phase: 'Pending', message: 'hz-0: node node-0 could not be read: it no longer exists' },
  });
  const annotations = [{ [ADDRESS]: '192.0.2.1:30010' }, { [ADDRESS]: '192.0.2.2:31999' }];
  const { given, status, condition } = await syncPlaced(world, { annotations });
  t.strictSame([given, status.externalAddresses], [{}, '192.0.2.1:30010']);
  t.match(condition('Exposed'), {
    status: 'False',
    message: /load balancer of Service hz has no address yet; hz-1 gives clients 192.0.2.2:31999 until it is replaced/,
  });
});

t.test('each member is given its zone, and the status says how they are spread', async (t) => {
  const world = await running({ highAvailabilityMode: 'ZONE' });
  const { given } = await syncPlaced(world);
  t.strictSame(given, { 'hz-0': { [ZONE]: 'a' }, 'hz-1': { [ZONE]: '(none)' } });
  const held = edited(world, { highAvailabilityMode: undefined });
  t.strictSame((await syncPlaced(held)).given, given, 'also while a change of the mode is held');
  for (const [zones, expected] of [
    [['a', 'b'], { status: 'True', reason: 'Spread' }],
    [['a', 'a'], { status: 'False', reason: 'NotSpread', message: 'No entry has a backup' }],
    [['a', '(none)'], { status: 'False', reason: 'NoZone', message: /: hz-1$/ }],
  ]) {
    const annotations = zones.map((zone) => ({ [ZONE]: zone }));
    t.match((await syncPlaced(world, { annotations })).condition('HighlyAvailable'), expected);
  }
});

t.test("the mode spreads the pods, unless a constraint of the user's has that key", async (t) => {
  const own = { maxSkew: 2, topologyKey: 'kubernetes.io/hostname', whenUnsatisfiable: 'ScheduleAnyway' };
  const spreadIn = async (highAvailabilityMode) => {
    const { child } = await sync(
      operator,
      hazelcast({ highAvailabilityMode, scheduling: { topologySpreadConstraints: [own] } }),
    );
    const { topologySpreadConstraints } = child('StatefulSet', 'hz').spec.template.spec;
    return topologySpreadConstraints.map(({ topologyKey, maxSkew }) => `${topologyKey} ${maxSkew}`);
  };
  t.strictSame(await spreadIn('NODE'), ['kubernetes.io/hostname 2']);
  t.strictSame(await spreadIn('ZONE'), ['kubernetes.io/hostname 2', 'topology.kubernetes.io/zone 1']);
});

t.test('the mode cannot change under running members', async (t) => {
  const wanted = hazelcast({ highAvailabilityMode: 'NODE' });
  t.match((await admit(operator, wanted, { old: hazelcast() })).problems, [
    /^spec.highAvailabilityMode: cannot be updated/,
  ]);
  t.strictSame((await admit(operator, wanted, { old: hazelcast({ clusterSize: 0 }) })).problems, []);
  const { world, writes } = await step(operator, edited(await running(), wanted.spec), NOW);
  t.strictSame(
    writes.filter((write) => !write.includes('status')),
    [],
    'one that was stored anyway changes no child',
  );
  t.match(world.parent.status, {
    phase: 'Failed',
    message: 'until spec.highAvailabilityMode is that of the members (none)',
  });
});

t.test('admission', async (t) => {
  for (const [spec, expected] of [
    [
      { exposeExternally: { type: 'Unisocket', memberAccess: 'LoadBalancer' } },
      'spec.exposeExternally.memberAccess: cannot',
    ],
    [
      { exposeExternally: { discoveryServiceType: 'ClusterIP' } },
      'spec.exposeExternally.discoveryServiceType: must be one',
    ],
    [{ annotations: { [ADDRESS]: 'a:1' } }, `spec.annotations[${ADDRESS}]: `],
    [{ highAvailabilityMode: 'NODE', env: [{ name: 'KEELHOOK_PLACE', value: 'a' }] }, 'spec.env[0].name'],
  ]) {
    t.match((await admit(operator, hazelcast(spec))).problems, [expected]);
  }
  t.match((await admit(operator, hazelcast({ exposeExternally: { type: 'Smart' } }))).warnings, [
    /asks for no password/,
  ]);
});
