import t from 'tap';
import { admit, stored, sync } from '#support/offline.js';
import { needsUpstream, readObjects, upstream, yamlFilesIn } from '#support/paths.js';
import { alpha, beta, pravega } from '#support/pravega/index.js';

const withOptions = (options, spec = {}) => beta({ ...spec, pravega: { options } });
const quorums = (ensemble, write, ack, more) =>
  withOptions({
    'bookkeeper.ensemble.size': ensemble,
    'bookkeeper.write.quorum.size': write,
    'bookkeeper.ack.quorum.size': ack,
    ...more,
  });
const RACKS = 'bookkeeper.write.quorum.racks.minimumCount.enable';
const sized = (memory, cache, { version, flags = ['-Xmx1g', '-XX:MaxDirectMemorySize=2560m'] } = {}) =>
  beta({
    version,
    pravega: {
      segmentStoreResources: { limits: { cpu: 2, memory } },
      segmentStoreJVMOptions: flags,
      options: { 'pravegaservice.cache.size.max': cache },
    },
  });
const AUTH = { authentication: { enabled: true } };
const keys = (controller, store) => ({
  'autoScale.authEnabled': 'true',
  'controller.auth.tokenSigningKey': controller,
  'autoScale.security.auth.token.signingKey.basis': store,
});
const of = (fields, spec) => beta({ ...spec, pravega: fields });
const EXTERNAL = { externalAccess: { enabled: true } };

/** Each row: the manifest, and the one problem that it has. */
const DENIED = [
  [beta({ version: 'latest' }), 'spec.version: must be an image tag'],
  [alpha({ version: 'hahahaha' }), 'spec.version: must be an image tag'],
  [alpha({ version: '999' }), 'spec.version: must be an image tag'],
  [alpha({ version: '99.0.0' }), 'spec.version: must be below 0.9.0'],
  [quorums(3, 4, 3), 'write.quorum.size]: 4 is above bookkeeper.ensemble.size (3)'],
  [quorums(4, 4, 5), 'ack.quorum.size]: 5 is above'],
  [quorums(2, undefined, 3), 'write.quorum.size]: 3 is above'],
  [quorums('3.4', 3, 3), 'ensemble.size]: must be a whole number'],
  [quorums(3, 3, 3, { 'bookkeeper.bkAckQuorumSize': 4 }), 'bkAckQuorumSize]: 4 is above'],
  [quorums(1, 1, 1, { [RACKS]: 'true' }), 'must be false with an ensemble of one'],
  [quorums(3, 3, 3, { [RACKS]: 'True' }), 'must be true or false'],
  [of({ segmentStoreResources: { limits: { cpu: 1 } } }), 'segmentStoreResources.limits.memory: is required'],
  [
    of({ segmentStoreResources: { limits: { cpu: '1100m', memory: '1Gi' }, requests: { cpu: '1200m' } } }),
    'requests.cpu: 1200m is above',
  ],
  [sized('3Gi', 1610612736), 'limits.memory: 3Gi must be more than'],
  [sized('3584Mi', 1610612736), 'limits.memory: 3584Mi must be more than'],
  [sized('4Gi', 3221225472), 'cache.size.max]: 3221225472 must be less than'],
  [sized('4Gi', 1, { flags: ['-Xmx1g', '-Xmx1.5g'] }), 'segmentStoreJVMOptions: -Xmx must be a size'],
  [sized('4Gi', 1, { flags: ['-XX:MaxDirectMemorySize'] }), '-XX:MaxDirectMemorySize must be a size'],
  [
    withOptions({ ...keys('k', 'k'), 'autoScale.authEnabled': '' }, AUTH),
    'auth.enable]: is required with authentication',
  ],
  [withOptions({ ...keys('k', 'k'), 'autoScale.authEnabled': 'false' }, AUTH), 'authEnabled]: must be true'],
  [withOptions(keys('', 'k'), AUTH), 'delegationToken.signingKey.basis]: is required'],
  [withOptions(keys('hunter2', 'hunter3'), AUTH), /^(?!.*hunter).*must equal controller.auth.tokenSigningKey/],
  [withOptions({ 'autoScale.authEnabled': true }), 'must be false, like spec.authentication.enabled'],
  [withOptions({ a: 'b\nc' }), 'options.a: must be one line'],
  [alpha({}, { name: 'n'.repeat(32) }), "metadata.name: is part of a StatefulSet's name"],
  [of({ controllerSvcNameSuffix: 'x'.repeat(60) }), "controllerSvcNameSuffix: is part of a Service's name"],
  [of({ controllerSvcNameSuffix: 'pravega-segmentstore-headless' }), 'gives two Services one name'],
  [withOptions({ 'pravegaservice.service.listener.port': 70000 }), 'must be a port from 1 to 65535'],
  [withOptions({ 'pravegaservice.service.listener.port': 9999 }), 'must differ from'],
  [
    of(
      {
        segmentStoreReplicas: 2,
        segmentStoreLoadBalancerIP: '192.0.2.1',
        options: { 'pravegaservice.service.listener.port': 65535 },
      },
      EXTERNAL,
    ),
    'would need ports above',
  ],
  [withOptions({ emptyDirVolumeMounts: 'logs' }), 'must be a list of name=path'],
  [withOptions({ emptyDirVolumeMounts: 'a=/x,a=/y' }), 'emptyDirVolumeMounts: two volumes are named "a"'],
  [withOptions({ hostPathVolumeMounts: 'a=/mnt/tier2' }), 'hostPathVolumeMounts: two volumes are mounted at'],
  [of({ controllerProbes: { livenessProbe: { successThreshold: 2 } } }), 'livenessProbe.successThreshold: must be 1'],
  [of({ image: { pullPolicy: 'Sometimes' } }), 'image.pullPolicy: must be one of'],
  [of({ image: { repository: 'pravega/pravega:0.9.0' } }), 'image.repository: must be an image without a tag'],
  [of({ segmentStoreContainers: [{ name: 'pravega-segmentstore', image: 'a' }] }), 'is already in use in this pod'],
  [of({ controllerInitContainers: [{ name: 'a', image: 'a', volumeMounts: [{ name: 'b' }] }] }), 'must name a volume'],
  [of({ segmentStoreContainerEnv: [{ name: 'POD_NAME' }] }), 'POD_NAME is already set'],
  [alpha({ bookkeeper: { options: { big: 'x'.repeat(300_000) } } }), 'spec.bookkeeper: makes an object'],
  [
    beta({ externalAccess: { enabled: true, type: 'ClusterIP' } }),
    'externalAccess.type: must be LoadBalancer or NodePort',
  ],
  [beta({ zookeeperUri: 'zk:2181\nx=y' }), 'spec.zookeeperUri: must be host:port'],
  [of({ longtermStorage: { filesystem: {} } }), 'persistentVolumeClaim.claimName: is required'],
  [alpha({ pravega: { tier2: { ecs: { uri: 'http://ecs', credentials: 'keys' } } } }), 'tier2.ecs.bucket: is required'],
  [
    alpha({ pravega: { cacheVolumeClaimTemplate: { accessModes: ['ReadWriteOnce'] } } }),
    'storage: must be more than zero',
  ],
];

t.test('each fault is denied once, with its field', async (t) => {
  for (const [manifest, expected] of DENIED) {
    const { problems } = await admit(pravega, manifest);
    t.match([problems.length, problems[0]], [1, expected], String(expected));
  }
});

t.test('what is allowed, and what it is warned of', async (t) => {
  const cases = [
    [sized('4Gi', 1610612736), []],
    [quorums(3, 3, 3), []],
    [withOptions(keys('k', 'k'), AUTH), []],
    [beta({ version: '0.10.0' }), ['memory use cannot be checked']],
    [sized('3Gi', 1610612736, { version: '0.9.0' }), ['3Gi must be more than']],
    [alpha({ pravega: { rollbacktimeout: 5 } }), ['rollbacktimeout: has no effect']],
    [
      alpha({ version: '0.4.0', pravega: { image: { tag: '0.5.0' } } }),
      ['tag: has no effect; images are tagged with spec.version'],
    ],
    [alpha({ bookkeeper: { image: { tag: '0.4.0' } } }), ['bookkeeper.image.tag: has no effect']],
    [alpha({ bookkeeperUri: 'b:3181', bookkeeper: {} }), ['spec.bookkeeper: has no effect']],
    [
      alpha({ pravega: { tier2: { hdfs: { uri: 'u' }, filesystem: { persistentVolumeClaim: { claimName: 'c' } } } } }),
      ['tier2.hdfs: has no effect'],
    ],
  ];
  for (const [manifest, expected] of cases) {
    const { problems, warnings } = await admit(pravega, manifest);
    t.match([problems.length, warnings.length, warnings], [0, expected.length, expected]);
  }
});

const PORT = 'pravegaservice.service.listener.port';
const controllerFlags = (...controllerjvmOptions) => of({ controllerjvmOptions });
const onEcs = (version, address) => of({ tier2: { ecs: { bucket: 'b', credentials: 'k', ...address } } }, { version });

/** An earlier release admitted these. */
const CANNOT_RUN = [
  [controllerFlags('-Xms900m', '-Xmx800m'), 'controllerjvmOptions[0]: -Xms900m is above -Xmx800m'],
  [controllerFlags('-Xmx1g'), 'controllerjvmOptions[0]: -Xmx1g must be below the memory limit of 1Gi'],
  [controllerFlags('-XX:MaxRAMPercentage=100'), 'controllerjvmOptions[0]: must give a heap below'],
  [controllerFlags('-Xss1m', 'Xmx1g'), "controllerjvmOptions[1]: must start with '-'"],
  [controllerFlags('--add-opens'), 'must be followed by its value'],
  [
    alpha({ version: '0.7.0', bookkeeper: { bookkeeperJVMOptions: { gcOpts: ['-XX:+UseParallelGC'] } } }),
    'gcOpts[0]: a JVM takes one collector',
  ],
  [withOptions({ 'pravegaservice.cacheMaxSize': 2 ** 32 }), 'limits.memory: 2Gi must be more than the heap'],
  [beta({ zookeeperUri: 'zk:2181/pravega' }), 'spec.zookeeperUri: must be host:port'],
  [beta({ bookkeeperUri: 'a:3181;b:3181' }), 'spec.bookkeeperUri: must be host:port'],
  [onEcs('0.7.0', { uri: 'u' }), 'tier2.ecs.configUri: is required for Pravega 0.7.0'],
  [onEcs('0.6.0', { configUri: 'u' }), 'tier2.ecs.uri: is required for Pravega 0.6.0'],
  [withOptions({ 'controller.service.rpc.listener.port': 9091 }), 'rpc.listener.port]: must be 9090'],
  [controllerFlags('-Dcontroller.service.restPort=80'), 'controllerjvmOptions[0]: must be 10080'],
  [of({ controllerEnvVars: [{ name: 'REST_SERVER_PORT', value: '80' }] }), 'controllerEnvVars[0].value: must be 10080'],
  [withOptions({ 'pravegaservice.listeningPort': 443 }), 'listeningPort]: must be 12345'],
  [alpha({ version: '0.8.0', pravega: { options: { [PORT]: 443 } } }), 'listener.port]: must be 12345'],
  [withOptions({ [PORT]: 443 }, { version: '0.7.0' }), 'is not read before Pravega 0.8.0'],
  [withOptions({ 'pravegaservice.rest.listener.port': 80 }), 'rest.listener.port]: must be 6061'],
  [beta({ version: `${'9'.repeat(20)}.0.0` }), 'spec.version: has a number that is too long'],
];

t.test('what cannot run is denied, but holds no stored cluster and bars no other edit', async (t) => {
  for (const [manifest, expected] of CANNOT_RUN) {
    const { problems } = await admit(pravega, manifest);
    t.match([problems.length, problems[0]], [1, expected], expected);
    const old = stored({
      ...manifest,
      spec: { ...(manifest.apiVersion.endsWith('alpha1') && { bookkeeper: {} }), ...manifest.spec },
    });
    const edited = { ...old, spec: { ...old.spec, pravega: { ...old.spec.pravega, segmentStoreReplicas: 2 } } };
    t.strictSame([(await sync(pravega, old)).held, (await admit(pravega, edited, { old })).problems], [undefined, []]);
  }
});

t.test('a field without effect is named in one warning', async (t) => {
  const DNS = 'external-dns.alpha.kubernetes.io/hostname';
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  const bothTypes = { controllerExtServiceType: 'NodePort', segmentStoreExtServiceType: 'NodePort' };
  const access = (more) => ({ externalAccess: { enabled: true, ...more } });
  const cases = [
    [of({ controllerExtServiceType: 'NodePort' }), 'pravega.controllerExtServiceType'],
    [of({ segmentStoreSvcAnnotations: { a: 'b' } }), 'pravega.segmentStoreSvcAnnotations'],
    [of({ segmentStoreLoadBalancerIP: '192.0.2.1' }), 'pravega.segmentStoreLoadBalancerIP'],
    [alpha({ pravega: { segmentStoreLoadBalancerIP: '192.0.2.1' } }), 'pravega.segmentStoreLoadBalancerIP'],
    [
      of({ segmentStoreLoadBalancerIP: '192.0.2.1' }, access({ type: 'NodePort' })),
      'pravega.segmentStoreLoadBalancerIP',
    ],
    [of({ segmentStoreExternalTrafficPolicy: 'Global' }, EXTERNAL), 'pravega.segmentStoreExternalTrafficPolicy'],
    [beta({ ...EXTERNAL, reservedPortList: [1] }), 'reservedPortList'],
    [of(bothTypes, access({ type: 'LoadBalancer' })), 'externalAccess.type'],
    [
      of({ segmentStoreSvcAnnotations: { [DNS]: 'a' } }, access({ domainName: 'b' })),
      `pravega.segmentStoreSvcAnnotations[${DNS}]`,
    ],
    [alpha(EXTERNAL), 'externalAccess.enabled'],
    [beta({ authentication: { passwordAuthSecret: 'a' } }), 'authentication.passwordAuthSecret'],
    [of({ influxDBSecret: { mountPath: '/a' } }), 'pravega.influxDBSecret.mountPath'],
    [of({ authImplementations: { mountPath: '/a' } }), 'pravega.authImplementations.mountPath'],
    [of({ controllerjvmOptions: ['-Da=b'], controllerJvmOptions: ['-Dc=d'] }), 'pravega.controllerJvmOptions'],
    [of({ image: { repository: 'a', imageSpec: { repository: 'b' } } }), 'pravega.image.imageSpec.repository'],
    [of({ image: { imageSpec: { tag: 'latest' } } }), 'pravega.image.imageSpec.tag'],
    [of({ controllerPodLabels: { app: 'mine', component: 'pravega-controller' } }), 'pravega.controllerPodLabels.app'],
    [of({ controllerEnvVars: [{ name: 'JAVA_OPTS', value: '-Da=b' }] }), 'pravega.controllerEnvVars[0]'],
    [of({ cacheVolumeClaimTemplate: claim }), 'pravega.cacheVolumeClaimTemplate'],
    [onEcs('0.11.0', { configUri: 'u', root: 'r' }), 'pravega.tier2.ecs.root'],
    [withOptions({ 'controller.zk.connect.uri': 'a:1' }), 'pravega.options[controller.zk.connect.uri]'],
    [alpha({ pravega: { options: { emptyDirVolumeMounts: 'a=/a' } } }), 'pravega.options.emptyDirVolumeMounts'],
    [alpha({ bookkeeper: { options: { flushInterval: 1 } } }), 'bookkeeper.options'],
    [alpha({ bookkeeper: { bookkeeperJVMOptions: { gcOpts: ['-Da=b'] } } }), 'bookkeeper.bookkeeperJVMOptions.gcOpts'],
    [
      alpha({ version: '0.7.0', bookkeeper: { options: { autoRecoveryDaemonEnabled: false } } }),
      'bookkeeper.autoRecovery',
    ],
  ];
  for (const [manifest, field] of cases) {
    const { problems, warnings } = await admit(pravega, manifest);
    const named = warnings.map((text) => text.includes('no effect') && text.split(': ')[0]);
    t.strictSame([problems, named], [[], [`spec.${field}`]], field);
  }
  t.match((await admit(pravega, controllerFlags('-XX:+PrintGCDateStamps'))).warnings, ['Java 11']);
});

t.test('an upgrade is judged for the running version too', async (t) => {
  const running = (version) => ({ currentVersion: version, versionHistory: [version] });
  const upgrade = (address) => replacing(onEcs('0.6.2', { uri: 'u' }), onEcs('0.7.0', address), running('0.6.2'));
  t.match((await upgrade({ configUri: 'u' })).problems, ['ecs.uri: is required for Pravega 0.6.2']);
  const { problems, warnings } = await upgrade({ uri: 'u', configUri: 'u' });
  t.strictSame([problems, warnings.filter((text) => text.includes('ecs'))], [[], []]);
  const builds = await replacing(
    alpha({ version: '0.5.0-002' }),
    alpha({ version: '0.5.0-001' }),
    running('0.5.0-002'),
  );
  t.match(builds.warnings, ['spec.version: has the same numbers as the running version']);
});

/** The problems of replacing a stored cluster's manifest. */
async function replacing(before, after, status) {
  const old = { ...stored((await admit(pravega, before)).object), status };
  return admit(pravega, after, { old });
}

t.test('version edits', async (t) => {
  const condition = (type, reason) => ({ conditions: [{ type, status: 'True', reason }] });
  const cases = [
    ['0.5.0-001', '0.5.0-002', {}],
    ['0.7.0', '0.7.1', {}],
    ['0.7.2', '0.7.0', {}, 'cannot go below the running version, 0.7.2'],
    ['0.7.2', '0.7.0', { versionHistory: [] }],
    ['0.4.0', '0.5.0', {}, 'must stay at 0.4.x'],
    ['0.7.0', '0.7.1', condition('Upgrading'), 'cannot change during an upgrade'],
    [
      '0.5.0-002',
      '0.5.0-003',
      { versionHistory: ['0.5.0-001'], ...condition('Error', 'UpgradeFailed') },
      'can only return to 0.5.0-001',
    ],
    ['0.5.0-002', '0.5.0-001', { versionHistory: ['0.5.0-001'], ...condition('Error', 'UpgradeFailed') }],
  ];
  for (const [from, to, status, expected] of cases) {
    const { problems } = await replacing(alpha({ version: from }), alpha({ version: to }), {
      currentVersion: from,
      versionHistory: [from],
      ...status,
    });
    t.match([problems.length, problems[0]], expected ? [1, expected] : [0], `${from} to ${to}`);
  }
  const duringUpgrade = await replacing(beta(), of({ segmentStoreReplicas: 2 }), condition('Upgrading'));
  t.strictSame(duringUpgrade.problems, [], 'other edits pass meanwhile');
});

t.test('edits that would cut a cluster off from its data', async (t) => {
  const count = (key, value) => withOptions({ [`controller.${key}`]: value });
  const bookies = (replicas, rest, options) => alpha({ bookkeeper: { replicas, ...rest }, pravega: { options } });
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  const cases = [
    [count('containerCount', 4), count('container.count', 4)],
    [count('containerCount', 4), count('container.count', 8), 'container.count]: fixes how the data is laid out'],
    [count('containerCount', 4), beta(), 'containerCount]: fixes'],
    [beta(), count('retention.bucket.count', 4), 'bucket.count]: fixes'],
    [
      alpha(),
      alpha({ bookkeeper: { storage: { indexVolumeClaimTemplate: claim } } }),
      'indexVolumeClaimTemplate: cannot change',
    ],
    [beta(), of({ cacheVolumeClaimTemplate: claim })],
    [beta(), of({ segmentStoreStsNameSuffix: 'other' }), 'segmentStoreStsNameSuffix: cannot change'],
    [beta(), of({ longtermStorage: { hdfs: { uri: 'u' } } }), 'longtermStorage: must stay filesystem'],
    [alpha(), beta({ bookkeeperUri: 'b:3181' }), 'spec.bookkeeperUri: cannot be given'],
    [bookies(5), bookies(4)],
    [bookies(5), bookies(4, { autoRecovery: false }), 'cannot drop while autoRecovery is false'],
    [bookies(5), bookies(3, {}, { 'bookkeeper.bkEnsembleSize': 4 }), 'cannot drop below the ensemble size, 4'],
  ];
  for (const [before, after, expected] of cases) {
    const { problems } = await replacing(before, after);
    t.match([problems.length, problems[0]], expected ? [1, expected] : [0], expected ?? 'allowed');
  }
});

t.test('the version and the bookies that a manifest leaves out', async (t) => {
  const tagged = (flavour, tag, version) => flavour({ version, pravega: { image: { tag } } });
  const created = async (manifest) => (await admit(pravega, manifest)).object.spec.version;
  t.equal(await created(tagged(alpha, '0.3.2-rc3')), '0.3.2-rc3');
  t.equal(await created(tagged(alpha, '0.3.2-rc3', '0.1.0')), '0.1.0');
  t.equal(await created(tagged(beta, 'latest')), '0.11.0');
  for (const flavour of [alpha, beta]) {
    t.has((await replacing(tagged(flavour, '0.7.0'), tagged(flavour, '0.7.1', '0.7.0'))).object.spec, {
      version: '0.7.1',
    });
    t.has((await replacing(flavour({ version: '0.7.0' }), flavour())).object.spec, { version: '0.7.0' });
  }
  t.has((await replacing(beta({ bookkeeperUri: 'b:3181' }), alpha())).object.spec, { bookkeeperUri: 'b:3181' });
  t.equal((await replacing(alpha(), beta())).object.spec.bookkeeper.replicas, 3);
});

t.test("the original's finalizer goes only where ours has come", async (t) => {
  const ours = 'metacontroller.io/compositecontroller-keelhook-pravegaclusters';
  const after = async (finalizers) => (await admit(pravega, beta({}, { finalizers }))).object.metadata.finalizers;
  t.strictSame(await after(['cleanUpZookeeper', 'other', ours]), ['other', ours]);
  t.strictSame(await after(['cleanUpZookeeper']), ['cleanUpZookeeper']);
});

t.test("the original's samples are admitted", needsUpstream, async (t) => {
  const samples = yamlFilesIn(upstream('pravega'))
    .flatMap(readObjects)
    .filter(({ kind }) => kind === 'PravegaCluster');
  t.ok(samples.length >= 8);
  for (const sample of samples) t.strictSame((await admit(pravega, sample)).problems, []);
});
