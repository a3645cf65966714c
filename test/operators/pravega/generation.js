import fc from 'fast-check';
import { nodePortsFrom, SAMPLE_OVERRIDES } from '#support/overrides.js';

/** Nearly always a good value: a spec has some sixty fields, and one bad one gets it denied. */
const mostly = (good, ...bad) =>
  fc.oneof({ arbitrary: fc.constantFrom(...good), weight: 30 }, { arbitrary: fc.constantFrom(...bad), weight: 1 });

const each = (fields, arbitrary) => Object.fromEntries(fields.map((name) => [name, arbitrary]));
const ofBoth = (name) => [`controller${name}`, `segmentStore${name}`];
const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '20Gi' } } };

const stores = mostly(
  [
    { filesystem: { persistentVolumeClaim: { claimName: 'shared', readOnly: false } } },
    { filesystem: { persistentVolumeClaim: { claimName: 'other' } }, hdfs: { uri: 'hdfs://nn' } },
    { ecs: { configUri: 'http://ecs?a=b', bucket: 'b', credentials: 'keys' } },
    { hdfs: { uri: 'hdfs://nn', replicationFactor: 2 } },
    { custom: { options: { 's3.bucket': 'b' }, env: { TIER2_STORAGE: 'S3' } } },
  ],
  { ecs: {} },
  { filesystem: {} },
);

export default {
  PravegaCluster: {
    // An update inherits both, and the second decides who runs the bookies.
    pinned: { version: '0.11.0', bookkeeperUri: 'bookies:3181' },
    hints: {
      version: mostly(['0.4.0', '0.6.1', 'v0.7.0.xyz', '0.8.0', '0.9.1', '0.11.0'], 'latest', '1.2'),
      zookeeperUri: mostly(['zk:2181', 'a:2181,b:2181', ''], 'a b'),
      tag: fc.constantFrom('0.5.0', '0.7.1', ''),
      repository: mostly(['registry.example.com:5000/pravega', ''], 'pravega:1'),
      ...each(['replicas', ...ofBoth('Replicas')], fc.integer({ min: 0, max: 3 })),
      ...each(
        [
          ...['static.controllerSecret', 'static.segmentStoreSecret', 'caBundle', 'passwordAuthSecret', 'secret'],
          ...['serviceAccountName', 'segmentStoreEnvVars', ...ofBoth('TokenSecret'), ...ofBoth('ServiceAccountName')],
        ],
        mostly(['one', 'two.three', ''], 'No Name'),
      ),
      ...each(['controllerSvcNameSuffix', 'segmentStoreStsNameSuffix'], mostly([''], 'short', 'Bad')),
      segmentStoreHeadlessSvcNameSuffix: mostly([''], 'headless'),
      ...each(
        ['externalAccess.type', ...ofBoth('ExtServiceType')],
        mostly(['', 'NodePort', 'LoadBalancer'], 'ClusterIP'),
      ),
      ...each(
        ['bookkeeper.resources', ...ofBoth('Resources')],
        mostly(
          [{ limits: { cpu: 0.5, memory: '4096Mi' } }, { limits: { cpu: '2000m', memory: '8G' }, requests: null }],
          {},
        ),
      ),
      ...each(['tier2', 'longtermStorage'], stores),
      ...each(
        ['cache', 'ledger', 'journal', 'index'].map((name) => `${name}VolumeClaimTemplate`),
        mostly([claim], { ...claim, storageClassName: '' }, {}),
      ),
      'authentication.enabled': mostly([false], true),
      'pravega.options': fc.record(
        {
          'pravegaservice.service.listener.port': mostly([12345, '443'], 0, 9999),
          'bookkeeper.ack.quorum.size': mostly([2, '', '3'], 4),
          emptyDirVolumeMounts: mostly(['logs=/logs,dump=/dump'], 'logs', 'tier2=/x'),
          hostPathVolumeMounts: fc.constant('host=/var/host'),
          configMapVolumeMounts: fc.constant('conf:a.xml=/conf/a.xml,conf:b.xml=/conf/b.xml'),
          odd: fc.constantFrom("it's $(x) `y`", 'a=b', true),
        },
        { requiredKeys: [] },
      ),
      segmentStoreJVMOptions: fc.subarray(['-Xmx1g', '-XX:MaxDirectMemorySize=2g', '-XX:+UseG1GC']),
      'livenessProbe.successThreshold': mostly([0, 1], 2),
      'segmentStoreSecret.mountPath': fc.constantFrom('', '/secret'),
      'influxDBSecret.mountPath': fc.constantFrom('', '/influx'),
      'authImplementations.mountPath': fc.constantFrom('', '/plugins'),
      authHandlers: mostly([[], [{ image: 'plugin:1', source: '/lib/*.jar' }]], [{}]),
      ...each(ofBoth('InitContainers'), mostly([[{ name: 'prepare', image: 'busybox:1' }]], [{ name: 'prepare' }])),
      segmentStoreContainers: fc.constant([{ name: 'sidecar', image: 'busybox:1', resources: { limits: { cpu: 1 } } }]),
      segmentStoreAdditionalVolumes: mostly([[{ name: 'extra', emptyDir: {} }]], [{ name: 'tier2', emptyDir: {} }]),
      ...each(ofBoth('PodTolerations'), mostly([[{ operator: 'Exists' }]], [{ key: '' }])),
      ...each(ofBoth('PodAffinity'), fc.constantFrom({}, { nodeAffinity: {} })),
      ...each(
        ['controllerEnvVars', 'segmentStoreContainerEnv'],
        mostly([[{ name: 'A', value: '' }]], [{ name: 'POD_NAME' }]),
      ),
      ...each(['podOverrides', ...ofBoth('PodOverrides')], SAMPLE_OVERRIDES),
      ...Object.fromEntries(
        ['grpc', 'rest', 'server', 'cli'].map((port, at) => [`nodePorts.${port}`, nodePortsFrom(30_100 + 100 * at)]),
      ),
      segmentStoreLoadBalancerIP: fc.constantFrom('', '192.0.2.1'),
    },
  },
};
