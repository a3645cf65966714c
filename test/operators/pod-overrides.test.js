import t from 'tap';
import { operators } from '#dist/operators/index.js';
import { drainJob } from '#dist/operators/pravega/children/jobs.js';
import { topologyOf } from '#dist/operators/pravega/topology.js';
import { specFields } from '#support/inputs/fields.js';
import { admit, sync } from '#support/offline.js';
import { roleOf, ROLES, sidecar, SPREAD } from '#support/overrides.js';

async function rendered(role, manifest, site = {}) {
  const { object, problems, warnings } = await admit(role.operator, manifest);
  if (problems.length > 0) throw new Error(problems.join('\n'));
  const { children } = await sync({ ...role.operator, site }, object);
  return { children, warnings, template: role.workloadIn(children).spec.template };
}

/** Without the path of the overrides, which each finding must start with. */
async function judged(role, overrides, base) {
  const before = await admit(role.operator, base ?? role.manifest);
  const { problems, warnings } = await admit(role.operator, role.with(overrides, base));
  const inside = (all) =>
    all.filter((text) => !before.warnings.includes(text)).map((text) => text.replace(role.field, ''));
  return { problems: inside(problems), warnings: inside(warnings) };
}

const servers = roleOf('redis');
const own = ({ main }, fields) => ({ spec: { containers: [{ name: main, ...fields }] } });
const withSidecar = (fields) => ({ spec: { containers: [sidecar(fields)] } });

t.test('these tests cover each kind that has pods, and each field for overrides', async (t) => {
  const withPods = operators.filter(({ definition }) =>
    definition.children?.some(({ kind }) => /Set|Deploy/.test(kind)),
  );
  t.strictSame(new Set(ROLES.map(({ operator }) => operator)), new Set(withPods));
  const fields = operators.flatMap(specFields).filter(({ node }) => node.keepsNulls);
  // redis/backup.test.js has those of Jobs.
  const covered = [...ROLES.map(({ field }) => field), 'spec.backup.podOverrides', 'spec.restore.podOverrides'];
  t.strictSame(fields.map(({ path }) => path.join('.')).sort(), covered.sort());
});

for (const role of ROLES) {
  t.test(role.field, async (t) => {
    const plain = await rendered(role, role.manifest);
    const { metadata, spec } = plain.template;
    const [main] = spec.containers;
    t.strictSame((await rendered(role, role.with({}))).children, plain.children, 'empty overrides change nothing');

    const logs = sidecar({ volumeMounts: [{ name: 'spool', mountPath: '/spool' }] });
    const pod = { serviceAccountName: 'own', priorityClassName: 'high', topologySpreadConstraints: [SPREAD] };
    const [variable, volume, init] = [
      { name: 'TZ', value: 'UTC' },
      { name: 'spool', emptyDir: {} },
      sidecar({ name: 'first' }),
    ];
    const changed = await rendered(
      role,
      role.with({
        metadata: { labels: { team: 'web' } },
        spec: {
          ...pod,
          containers: [logs, { name: main.name, env: [variable], readinessProbe: { periodSeconds: 7 } }],
          initContainers: [init],
          volumes: [volume],
        },
      }),
    );
    const readinessProbe = { ...main.readinessProbe, periodSeconds: 7 };
    t.strictSame(changed.template, {
      metadata: { ...metadata, labels: { ...metadata.labels, team: 'web' } },
      spec: {
        ...{
          ...spec,
          ...pod,
          serviceAccount: 'own',
          initContainers: [init],
          volumes: [...(spec.volumes ?? []), volume],
        },
        containers: [{ ...main, env: [...(main.env ?? []), variable], readinessProbe }, logs],
      },
    });
    t.strictSame(changed.warnings, plain.warnings);
    const others = ({ children }) => children.filter((child) => child !== role.workloadIn(children));
    t.strictSame(others(changed), others(plain), 'no other child changes');

    const [label] = Object.keys(role.workloadIn(plain.children).spec.selector.matchLabels);
    const [annotation] = Object.keys(metadata.annotations);
    for (const [overrides, expected] of [
      [{ metadata: { labels: { [label]: 'other' } } }, /^\.metadata\.labels.*: cannot change or remove the label/],
      [{ metadata: { labels: { [label]: null } } }, /^\.metadata\.labels.*: cannot change or remove the label/],
      [{ metadata: { $patch: 'replace' } }, /^\.metadata\.labels: cannot change or remove the label/],
      [{ metadata: { annotations: { [annotation]: 'x' } } }, /cannot change or remove the annotation/],
      [{ metadata: { labels: { 'controller-revision-hash': 'x' } } }, /is reserved/],
      [own(role, { $patch: 'delete' }), /^\.spec\.containers\[0\]: cannot change or remove the container/],
      [{ spec: { containers: [{ $patch: 'replace' }, sidecar()] } }, /^\.spec\.containers: cannot change or remove/],
      [
        { spec: { containers: [sidecar(), { name: main.name, image: 'a:1' }] } },
        /^\.spec\.containers\[1\]\.image: cannot/,
      ],
      [own(role, { command: ['sleep'] }), /\.command: cannot be changed/],
      [own(role, { resources: { limits: { memory: '9Gi' } } }), /limits\.memory: must be set in spec\./],
      [own(role, { readinessProbe: { $patch: 'replace', grpc: { port: 1 } } }), /only its timing can be changed/],
      [own(role, { ports: [{ ...main.ports[0], name: 'other' }] }), /ports\[0\]: cannot change or remove the port/],
      [withSidecar({ ports: [{ containerPort: main.ports[0].containerPort }] }), /is also a port of the container/],
      [{ spec: { initContainers: [sidecar({ name: main.name })] } }, /initContainers\[0\]\.name: .* is listed twice/],
    ]) {
      t.match((await judged(role, overrides)).problems[0], expected, JSON.stringify(overrides));
    }
  });
}

t.test('each fault is named at its place in the overrides', async (t) => {
  const pod = (spec) => ({ spec });
  const mount = (mountPath, more) => ({
    spec: {
      volumes: [{ name: 'extra', emptyDir: {} }],
      containers: [{ name: 'redis', volumeMounts: [{ name: 'extra', mountPath, ...more }] }],
    },
  });
  const container = '.spec.containers[0]';
  for (const [overrides, expected] of [
    [pod([]), '.spec: must be a map'],
    [pod({ containers: {} }), '.spec.containers: must be a list'],
    [pod({ containers: [null] }), `${container}: must be a map`],
    [pod({ containers: [{ image: 'a' }] }), `${container}.name: is required`],
    [pod({ containers: [{ name: 'reddis' }] }), `${container}.image: is required`],
    [withSidecar({ name: 'Logs' }), `${container}.name: must be at most 63`],
    [withSidecar({ args: ['a', 1] }), `${container}.args[1]: must be a string; quote it`],
    [withSidecar({ args: Array(1001).fill('a') }), `${container}.args: must have at most 1000 items`],
    [withSidecar({ args: [null] }), `${container}.args[0]: must not be null`],
    [withSidecar({ imagePullPolicy: 'always' }), `${container}.imagePullPolicy: must be one of Always,`],
    [withSidecar({ ports: [{ containerPort: '80' }] }), `${container}.ports[0].containerPort: must be a whole number`],
    [withSidecar({ ports: [{ containerPort: 70_000 }] }), `${container}.ports[0].containerPort: must be 65535 or less`],
    [withSidecar({ ports: [{ containerPort: 1, name: 'a_b' }] }), `${container}.ports[0].name: must be at most 15`],
    [withSidecar({ resources: { limits: { cpu: 'lots' } } }), `${container}.resources.limits.cpu: must be a quantity`],
    [withSidecar({ env: [{ name: 'A', valueFrom: {} }] }), `${container}.env[0].valueFrom: must have exactly one`],
    [withSidecar({ volumeMounts: [{ name: 'no', mountPath: '/a' }] }), `${container}.volumeMounts[0].name: must name`],
    [withSidecar({ livenessProbe: { periodSeconds: 1 } }), `${container}.livenessProbe: must have exactly one action`],
    [
      withSidecar({ livenessProbe: { tcpSocket: { port: 0 } } }),
      `${container}.livenessProbe.tcpSocket.port: must be a`,
    ],
    [withSidecar({ restartPolicy: 'Always' }), `${container}.restartPolicy: is only for init containers`],
    [
      pod({ initContainers: [sidecar({ lifecycle: {} })] }),
      '.spec.initContainers[0].lifecycle: needs the restartPolicy',
    ],
    [
      pod({ volumes: [{ name: 'a', emptyDir: {}, hostPath: { path: '/' } }] }),
      '.spec.volumes[0]: must have exactly one',
    ],
    [pod({ volumes: [{ name: 'a', secret: {} }] }), '.spec.volumes[0].secret.secretName: is required'],
    [pod({ volumes: [{ name: 'a', nfs: { path: '/' } }] }), '.spec.volumes[0].nfs.server: is required'],
    [
      pod({ topologySpreadConstraints: [{ ...SPREAD, maxSkew: 0 }] }),
      '.spec.topologySpreadConstraints[0].maxSkew: must',
    ],
    [
      pod({ topologySpreadConstraints: [SPREAD, SPREAD] }),
      '.spec.topologySpreadConstraints[1].topologyKey: is the same',
    ],
    [pod({ tolerations: [{ value: 'a' }] }), '.spec.tolerations[0].operator: must be Exists'],
    [pod({ terminationGracePeriodSeconds: -1 }), '.spec.terminationGracePeriodSeconds: must be 0 or more'],
    [pod({ securityContext: { runAsUser: 0 } }), '.spec.securityContext.runAsUser: is root'],
    [pod({ hostNetwork: true }), '.spec.dnsPolicy: must be ClusterFirstWithHostNet'],
    [pod({ restartPolicy: 'Never' }), '.spec.restartPolicy: must be Always'],
    [pod({ subdomain: 'other' }), '.spec.subdomain: cannot be set'],
    [{ metadata: { labels: { team: 'a b' } } }, '.metadata.labels.team: must be empty, or'],
    [pod({ $patch: 'merge' }), '.spec["$patch"]: must be replace or delete'],
    [pod({ '$setElementOrder/containers': [] }), '.spec["$setElementOrder/containers"]: is not supported'],
    [pod({ securityContext: { $retainKeys: [], fsGroup: 1 } }), '.spec.securityContext["$retainKeys"]: must also list'],
    [withSidecar({ $patch: 'replace' }), `${container}["$patch"]: replaces a whole list`],
    [pod({ volumes: [{ name: 'config', configMap: { name: 'a' } }] }), '.spec.volumes[0]: cannot change or remove'],
    [pod({ volumes: [{ name: 'redis', emptyDir: {} }] }), '.spec.volumes[0].name: is reserved'],
    [pod({ volumes: [{ name: 'password', emptyDir: {} }] }), '.spec.volumes[0].name: is reserved'],
    [
      { metadata: { labels: { 'anywhy.github.io/node-role': 'slave' } } },
      '.metadata.labels[anywhy.github.io/node-role]: is',
    ],
    [own(servers, { env: [{ name: 'COMPONENT', value: 'x' }] }), `${container}.env[0]: cannot change or remove`],
    [own(servers, { lifecycle: { $patch: 'delete' } }), `${container}.lifecycle.preStop: cannot change or remove`],
    [mount('/data'), `${container}.volumeMounts[0]: cannot change or remove the mount at "/data"`],
    [mount('/data/'), `${container}.volumeMounts[0].mountPath: would hide files`],
    [mount('/data/appendonlydir'), `${container}.volumeMounts[0].mountPath: would hide files`],
    [mount('/etc/redis/run.sh', { subPath: 'a' }), `${container}.volumeMounts[0].mountPath: would hide files`],
  ]) {
    const { problems } = await judged(servers, overrides);
    t.strictSame(
      problems.map((text) => text.slice(0, expected.length)),
      [expected],
    );
  }
  for (const overrides of [
    mount('/etc/redis/modules'),
    mount('/database'),
    withSidecar({ volumeMounts: [{ name: 'redis', mountPath: '/data', readOnly: true }] }),
    pod({ volumes: [{ name: 'runtime', emptyDir: { medium: 'Memory', sizeLimit: '8Mi' } }] }),
    pod({ initContainers: [sidecar({ restartPolicy: 'Always', startupProbe: { tcpSocket: { port: 1 } } })] }),
    own(servers, { resources: { limits: { cpu: 2 } }, ports: [{ containerPort: 6379, hostPort: 6379 }] }),
  ]) {
    t.strictSame(await judged(servers, overrides), { problems: [], warnings: [] }, JSON.stringify(overrides));
  }
});

t.test("a kind's own variables and sources stay in force", async (t) => {
  const [members, stores] = ['hazelcast', 'pravega-segmentstore'].map(roleOf);
  const setting = (role, name) => judged(role, own(role, { env: [{ name, value: 'x' }] }));
  t.match((await setting(members, 'HZ_CLUSTERNAME')).problems, [/env\[0\]\.name: is reserved/]);
  t.match((await setting(stores, 'JAVA_OPTS')).problems, [/env\[0\]\.name: is reserved/]);
  const envFrom = [{ secretRef: { name: 'keys' } }];
  t.match((await judged(stores, own(stores, { envFrom }))).problems, [/envFrom: replaces the whole list/]);
});

t.test("a bookie's drain Job can run where the bookie did", async (t) => {
  const bookies = roleOf('bookie');
  const placement = {
    tolerations: [{ operator: 'Exists' }],
    imagePullSecrets: [{ name: 'pull' }],
    serviceAccountName: 'own',
  };
  const { object } = await admit(bookies.operator, bookies.with({ spec: { ...placement, containers: [sidecar()] } }));
  const topology = topologyOf(object);
  const drain = {
    role: topology.bookies,
    version: '0.6.1',
    ordinal: 3,
    journal: { metadata: { name: 'a' } },
    pvcs: [],
  };
  const { spec } = drainJob(topology, drain).spec.template;
  t.has(spec, placement);
  t.equal(spec.containers.length, 1);
});

t.test('a fault of another field is reported there alone', async (t) => {
  const base = { ...servers.manifest, spec: { redis: { tolerations: [{ value: 'a' }] } } };
  t.strictSame((await judged(servers, withSidecar(), base)).problems, [
    'spec.redis.tolerations[0].operator: must be Exists when there is no key',
  ]);
});

t.test('warnings', async (t) => {
  const warnings = async (...args) => (await judged(...args)).warnings;
  const misspelt = withSidecar({ comand: ['a'] });
  t.match(await warnings(servers, misspelt), [/^\.spec\.containers\[0\]\.comand: unknown.*did you mean command\?/]);
  t.strictSame((await rendered(servers, servers.with(misspelt))).template.spec.containers[1], sidecar());
  t.match(await warnings(servers, { containers: [] }), [/^\.containers: unknown field/]);
  t.match(await warnings(servers, withSidecar({ $patch: 'delete' })), [/no such item to delete/]);
  t.match(await warnings(servers, { spec: { terminationGracePeriodSeconds: 5 } }), [/is below 120/]);
  t.match(await warnings(servers, own(servers, { livenessProbe: { tcpSocket: { port: 6379 } } })), [/only copy/]);
  t.match(await warnings(roleOf('sentinel'), {}, { ...servers.manifest, spec: {} }), [/there are no sentinels/]);

  const workers = roleOf('presto-worker');
  const resources = { requests: { cpu: 1 } };
  const scaled = { ...workers.manifest, spec: { autoscaling: { maxWorkers: 4 }, workerConfig: { resources } } };
  t.match(await warnings(workers, withSidecar(), scaled), [/containers\[0\]: needs a CPU request/]);
  t.strictSame(await warnings(workers, withSidecar({ resources }), scaled), []);
});

const RESTRICTED = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
const WITH_IDS = ROLES.filter(({ manifest }) => manifest.kind !== 'PravegaCluster');
const NO_IDS = { spec: { securityContext: { runAsUser: null, runAsGroup: null, fsGroup: null } } };
const mountsPasswd = ({ spec }) => spec.containers[0].volumeMounts.some(({ mountPath }) => mountPath === '/etc/passwd');

t.test('an override or the installation leaves the ids to the platform', async (t) => {
  for (const role of WITH_IDS) {
    const plain = (await rendered(role, role.manifest)).template;
    t.type(plain.spec.securityContext.runAsUser, 'number');
    for (const { template } of [
      await rendered(role, role.with({ spec: { securityContext: { $retainKeys: Object.keys(RESTRICTED) } } })),
      await rendered(role, role.with({ spec: { securityContext: { $patch: 'replace', ...RESTRICTED } } })),
      await rendered(role, role.with(NO_IDS)),
      await rendered(role, role.manifest, { runAs: 'platform' }),
    ]) {
      t.strictSame(
        [template.spec.securityContext, template.spec.containers[0].securityContext, mountsPasswd(template)],
        [RESTRICTED, plain.spec.containers[0].securityContext, false],
        role.field,
      );
    }
  }
});

t.test('the installation keeps the ids that a spec states, and pods that have none', async (t) => {
  const site = { runAs: 'platform' };
  const stated = {
    spec: { securityContext: { fsGroup: 999 }, containers: [sidecar({ securityContext: { runAsUser: 999 } })] },
  };
  const { spec } = (await rendered(servers, servers.with(stated), site)).template;
  t.strictSame(
    [spec.securityContext, spec.containers[1].securityContext],
    [{ ...RESTRICTED, fsGroup: 999 }, { runAsUser: 999 }],
  );
  const bookies = roleOf('bookie');
  t.strictSame(await rendered(bookies, bookies.manifest, site), await rendered(bookies, bookies.manifest));
});

t.test('a null is warned of, also when kubectl apply has dropped it', async (t) => {
  const nulled = { spec: { securityContext: { runAsUser: null }, nodeSelector: null } };
  t.match((await judged(servers, nulled)).warnings, { length: 1, 0: /runAsUser: is null, which kubectl apply/ });
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(servers.with(nulled)) };
  const base = { ...servers.manifest, metadata: { name: 'demo', annotations } };
  t.match((await judged(servers, { spec: { securityContext: {} } }, base)).warnings, [/runAsUser: has no effect/]);
});

t.test('what depends on the uid follows an override of it', async (t) => {
  const workers = roleOf('presto-worker');
  const { children, template } = await rendered(
    workers,
    workers.with({ spec: { securityContext: { runAsUser: 4242 } } }),
  );
  const { name, items } = template.spec.volumes.find((volume) => volume.name === 'passwd').configMap;
  const { data } = children.find(({ metadata }) => metadata.name === name);
  t.match([data[items[0].key], data.passwd], [/^presto:x:4242:/m, /^presto:x:1000:/m]);

  const asRoot = servers.with({ spec: { securityContext: { runAsUser: 0, runAsNonRoot: false } } });
  t.equal((await rendered(servers, asRoot)).template.spec.containers[0].securityContext, undefined);
});
