import { basename } from 'node:path';
import t from 'tap';
import { manifests } from '#dist/manifests/index.js';
import { APPLIED, hazelcast, hazelcastKinds, operatorOf, structure } from '#support/hazelcast/index.js';
import { admit, stored, sync } from '#support/offline.js';
import { needsUpstream, readObjects, upstream, yamlFilesIn } from '#support/paths.js';

const judge = (object, old) => admit(operatorOf(object.kind), object, { old });

/** By the end of a sample's file name. Any other sample has none. */
const UNSUPPORTED = {
  cp_subsystem: ['cpSubsystem'],
  executor_service: ['userCodeDeployment', 'executorServices', 'durableExecutorServices', 'scheduledExecutorServices'],
  jet: ['jet.instance', 'jet.edgeDefaults'],
  jet_job_upload: ['jet.bucketConfig'],
  local_device: ['localDevices', 'nativeMemory'],
  mc_monitoring_config: ['managementCenter'],
  native_memory: ['nativeMemory'],
  persistence: ['persistence'],
  persistence_agent: ['persistence'],
  persistence_force_start: ['persistence'],
  persistence_restore: ['persistence'],
  tls: ['tls'],
  user_code_bucket: ['userCodeDeployment'],
  user_code_cm: ['userCodeDeployment'],
  user_code_url: ['userCodeDeployment'],
};

const INVALID = [
  'spec.clusterSize: must be 300 or less',
  'spec.exposeExternally.memberAccess: cannot be set when the type is Unisocket',
];

t.test("the vendor's samples", needsUpstream, async (t) => {
  const files = yamlFilesIn(upstream('hazelcast', 'samples'));
  t.ok(files.length > Object.keys(UNSUPPORTED).length);
  for (const file of files) {
    const name = basename(file, '.yaml').replace(/^_v1alpha1_(?:hazelcast_)?/, '');
    const [sample] = readObjects(file);
    const { object, problems, warnings } = await judge(sample);
    t.strictSame(problems, name === 'invalid' ? INVALID : [], name);
    if (object === undefined) continue;
    const fields = UNSUPPORTED[name] ?? [];
    const empty = name === 'ucn' ? ['spec.userCodeNamespaces: unknown field; it is kept, but has no effect'] : [];
    const expected = fields.map(
      (field) => `spec.${field}: is not supported; nothing is created or changed while it is set`,
    );
    const agent = sample.spec?.agent ? ["spec.agent: has no effect; the vendor's sidecar is not run"] : [];
    const open = 'spec.exposeExternally: opens Hazelcast, which asks for no password, to clients outside the cluster';
    const exposed = sample.spec?.exposeExternally ? [open] : [];
    t.strictSame(warnings, [...agent, ...exposed, ...expected, ...empty]);
    if (sample.kind !== 'Hazelcast') continue;
    const { status, children } = await sync(operatorOf('Hazelcast'), object);
    const count = (object.spec.clusterSize > 1 ? 4 : 3) + exposed.length * (1 + object.spec.clusterSize);
    t.strictSame([status.phase, children.length], fields.length > 0 ? ['Failed', 0] : ['Pending', count]);
  }
});

t.test('each denial names its field and cause', async (t) => {
  const spread = { maxSkew: 1, topologyKey: 'zone', whenUnsatisfiable: 'ScheduleAnyway' };
  const spreading = (...topologySpreadConstraints) => hazelcast({ scheduling: { topologySpreadConstraints } });
  const withArg = (arg, jvm) => hazelcast({ jvm: { ...jvm, args: ['-Xss1m', arg] } });
  for (const [object, expected] of [
    [{ ...structure('ReplicatedMap'), spec: {} }, 'spec.hazelcastResourceName: is required'],
    [structure('ReplicatedMap', { inMemoryFormat: 'NATIVE' }), 'spec.inMemoryFormat: must be one of OBJECT, BINARY'],
    [structure('ReplicatedMap', { name: '${user.name}' }), 'spec.name: must not contain "${"'],
    [structure('Topic', { userCodeNamespace: 'a\u007f' }), 'spec.userCodeNamespace: must not contain control'],
    [structure('Queue', { priorityComparatorClassName: '\n' }), 'spec.priorityComparatorClassName: must not contain'],
    [structure('Queue', { backupCount: 3, asyncBackupCount: 4 }), 'spec.asyncBackupCount: and backupCount must add up'],
    [structure('MultiMap', { asyncBackupCount: 6 }), 'spec.asyncBackupCount: and backupCount must add up'],
    [
      structure('Topic', { globalOrderingEnabled: true, multiThreadingEnabled: true }),
      'spec.multiThreadingEnabled: cannot',
    ],
    [hazelcast({ clusterSize: 301 }), 'spec.clusterSize: must be 300 or less'],
    [hazelcast({}, { name: '1st' }), 'metadata.name: must be a DNS-1035 label'],
    [hazelcast({}, { name: 'a'.repeat(53) }), 'metadata.name: must be at most 52'],
    [hazelcast({ repository: 'hazelcast/hazelcast:5' }), 'spec.repository: must have no tag'],
    [hazelcast({ version: 'a/b' }), 'spec.version: must be an image tag'],
    [hazelcast({ licenseKeySecret: 'A' }), 'spec.licenseKeySecret: must be at most 253'],
    [hazelcast({ clusterName: '${x}' }), 'spec.clusterName: must not contain "${"'],
    [hazelcast({ properties: { a: '\u0085' } }), 'spec.properties.a: must not contain control'],
    [hazelcast({ env: [{ name: 'HZ_CLUSTERNAME' }] }), 'spec.env[0].name: must not start with HZ_'],
    [hazelcast({ env: [{ name: 'JAVA_OPTS' }] }), 'spec.env[0].name: JAVA_OPTS is already set from spec.jvm'],
    [hazelcast({ labels: { 'controller-uid': 'x' } }), 'spec.labels[controller-uid]: is reserved'],
    [
      hazelcast({ jvm: { memory: { maxRAMPercentage: '80 -Dx' } } }),
      'spec.jvm.memory.maxRAMPercentage: must be a number',
    ],
    [withArg('-Da=b c'), 'spec.jvm.args[1]: must not contain white space'],
    [withArg('-Dhazelcast.config=/x'), 'spec.jvm.args[1]: must not replace the config file'],
    [withArg('-XX:MinRAMPercentage=1', { memory: { minRAMPercentage: '2' } }), 'spec.jvm.args[1]: is already set by'],
    [withArg('-verbose:gc', { gc: { logging: true } }), 'spec.jvm.args[1]: is already set by spec.jvm.gc.logging'],
    [withArg('-XX:+UseSerialGC', { gc: { collector: 'G1' } }), 'spec.jvm.args[1]: is already set by spec.jvm.gc.coll'],
    [spreading(spread, spread), 'spec.scheduling.topologySpreadConstraints[1]: "zone with ScheduleAnyway" is listed'],
    [spreading({ ...spread, minDomains: 2 }), 'spec.scheduling.topologySpreadConstraints[0].minDomains: needs'],
  ]) {
    const { problems } = await judge(object);
    t.strictSame(
      problems.map((found) => found.slice(0, expected.length)),
      [expected],
      expected,
    );
  }
});

t.test('a spec is free until it is applied', async (t) => {
  const spec = { inMemoryFormat: 'BINARY', asyncFillup: false };
  const edit = async (next, state, metadata) => {
    const old = { ...stored(structure('ReplicatedMap', spec, metadata)), status: { state } };
    return (await judge(structure('ReplicatedMap', next), old)).problems;
  };
  const [changed, denied] = [{ inMemoryFormat: 'OBJECT', asyncFillup: true }, ['spec: Forbidden: cannot be updated']];
  for (const state of [undefined, 'Pending', 'Failed']) t.strictSame(await edit(changed, state), []);
  for (const state of ['Persisting', 'Success']) t.strictSame(await edit(changed, state), denied);
  t.strictSame(await edit(changed, 'Failed', { annotations: { [APPLIED]: '{}' } }), denied);
  t.strictSame(await edit({ ...spec, name: '' }, 'Success'), []);
});

t.test('an edit that loses data is warned of, and one without a size keeps it', async (t) => {
  const old = stored(hazelcast({ clusterSize: 5 }));
  for (const [key, value] of Object.entries({ clusterSize: 0, clusterName: 'new', version: '5.5.0' })) {
    t.match((await judge(hazelcast({ [key]: value }), old)).warnings, { length: 1, 0: `spec.${key}: ` });
  }
  const { object, warnings } = await judge(hazelcast({ version: '5.4.1' }), old);
  t.strictSame([object.spec.clusterSize, warnings], [5, []]);
});

t.test('vendor mode installs no CRD, and nothing for the Hazelcast kind', async (t) => {
  const installed = (mode) =>
    manifests(
      hazelcastKinds.map(({ type }) => operatorOf(type.kind, { mode })),
      { namespace: 'keelhook' },
      ['crds', 'webhooks', 'controllers'],
    );
  const vendor = installed('vendor');
  t.strictSame(vendor.map(({ kind }) => kind).slice(2), Array(4).fill('DecoratorController'));
  for (const { webhooks } of vendor.slice(0, 2)) {
    t.strictSame(
      webhooks.flatMap(({ rules }) => rules[0].resources),
      ['replicatedmaps', 'multimaps', 'queues', 'topics'],
    );
  }
  t.equal(installed('own').filter(({ kind }) => kind === 'CustomResourceDefinition').length, 6);
});

t.test('options that no JVM runs with are denied when written, but not held when stored', async (t) => {
  const withArgs = (args, rest) => hazelcast({ jvm: { args }, ...rest });
  const resources = { limits: { memory: '2Gi' } };
  for (const [object, expected] of [
    [withArgs(['--add-opens', 'a/b=c', 'd/e=f']), "spec.jvm.args[2]: must start with '-'"],
    [withArgs(['-Xmx$(HEAP)']), 'spec.jvm.args[0]: -Xmx must be followed by a size'],
    [withArgs(['--add-opens']), 'spec.jvm.args[0]: --add-opens must be followed by its value'],
    [withArgs(['-Xms2g', '-Xmx1g']), 'spec.jvm.args[0]: -Xms2g is above -Xmx1g'],
    [withArgs(['-Xmx2g'], { resources }), 'spec.jvm.args[0]: -Xmx2g must be below the memory limit of 2Gi'],
    [withArgs(['-XX:+UseG1GC', '-XX:+UseZGC']), 'spec.jvm.args[1]: a JVM takes one collector'],
    [
      hazelcast({ env: [{ name: 'MAX_HEAP_SIZE', value: '3g' }], resources }),
      'spec.env[0].value: -Xmx3g must be below',
    ],
    [withArgs(['-Xmx1g'], { env: [{ name: 'MIN_HEAP_SIZE', value: '2g' }] }), 'spec.env[0].value: -Xms2g is above'],
  ]) {
    t.match((await judge(object)).problems, { length: 1, 0: expected }, expected);
    t.equal((await sync(operatorOf('Hazelcast'), object)).held, undefined);
  }
  const opens = ['--add-opens', 'a/b=c', '--add-opens', 'd/e=f'];
  const { object, warnings } = await judge(withArgs(opens));
  t.strictSame(warnings, []);
  const { child } = await sync(operatorOf('Hazelcast'), object);
  t.match(child('StatefulSet', 'hz').spec.template.spec.containers[0].env[0].value, opens.join(' '));
});

t.test('a field with no effect brings a warning that names it, and one with an effect none', async (t) => {
  const sized = (memory, ...args) => ({ jvm: { memory, args } });
  for (const [spec, ...fields] of [
    [{ agent: { version: '1' } }, 'agent'],
    [{ agent: {} }],
    [{ licenseKeySecretName: 'new', licenseKeySecret: 'old' }, 'licenseKeySecret'],
    [{ licenseKeySecretName: '', licenseKeySecret: 'old' }],
    [{ jet: { enabled: false, resourceUploadEnabled: true } }, 'jet.resourceUploadEnabled'],
    [{ env: [{ name: 'HAZELCAST_CONFIG', value: '/mine.yaml' }] }, 'env[0]'],
    [sized({ maxRAMPercentage: 50, initialRAMPercentage: 10 }, '-Xmx1g'), 'jvm.memory.maxRAMPercentage'],
    [sized({ minRAMPercentage: 50 }, '-Xmx1g'), 'jvm.memory.minRAMPercentage'],
    [sized({ initialRAMPercentage: 10, maxRAMPercentage: 50 }, '-Xms1g'), 'jvm.memory.initialRAMPercentage'],
    [sized({ initialRAMPercentage: 60, maxRAMPercentage: 50 }), 'jvm.memory.initialRAMPercentage'],
    [{ ...sized({}, '-Xms1g', '-Xmx512m'), env: [{ name: 'MAX_HEAP_SIZE', value: '2g' }] }, 'jvm.args[1]'],
    [{ labels: { 'app.kubernetes.io/name': 'a' } }, 'labels[app.kubernetes.io/name]'],
    [{ annotations: { 'app.kubernetes.io/name': 'a' } }],
  ]) {
    const { warnings } = await judge(hazelcast(spec));
    t.strictSame(
      warnings.map((text) => text.split(': ')[0]),
      fields.map((field) => `spec.${field}`),
      JSON.stringify(spec),
    );
  }
});
