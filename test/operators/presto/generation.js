import fc from 'fast-check';
import { nodePortsFrom, SAMPLE_OVERRIDES } from '#support/overrides.js';
import { BCRYPT, pemOf } from '#support/presto/trino.js';
import { secret } from '#support/widget.js';

const lines = (...choices) => fc.subarray(choices).map((picked) => picked.join('\n'));

const etcConfig = fc.record(
  {
    'config.properties': lines(
      'coordinator=${ENV:ROLE}',
      'http-server.http.port=9090',
      'http-server.http.enabled=false',
      'shutdown.grace-period=1.5m',
      'odd=back\\',
    ),
    'jvm.config': lines('-server', '-Xmx1G', '-XX:MaxRAMPercentage=70'),
    'node.properties': lines('node.environment=test', 'node.data-dir=/data/'),
    'log.properties': fc.constant(''),
    passwd: fc.constant('user:hash'),
  },
  { requiredKeys: [] },
);

const resourceGroups = (maxQueued) =>
  JSON.stringify({
    rootGroups: [{ name: 'all', softMemoryLimit: '80%', hardConcurrencyLimit: 1, maxQueued }],
    selectors: [{ group: 'all' }],
  });

const CERTIFICATES = ['warehouse-tls', 'other-tls'];
const others = [
  ...CERTIFICATES.map((name) => secret(name, pemOf(name))),
  secret('warehouse-users', { 'password.db': `a:${BCRYPT}`, other: `b:${BCRYPT}` }),
].map(({ metadata: { name }, ...rest }) => ({ ...rest, metadata: { name, namespace: 'default' } }));

export default {
  PrestoCluster: {
    // Running pods are kept while a reference is missing, so B would not be reached.
    pinned: { workers: 2, env: [{ name: 'A', value: 'b' }], envFrom: null, catalogSecrets: null },
    others,
    hints: {
      secretName: fc.constantFrom(...CERTIFICATES),
      passwordSecret: fc.constantFrom({ name: 'warehouse-users' }, { name: 'warehouse-users', key: 'other' }),
      image: fc.constantFrom(
        'prestodb/presto:0.292',
        'mirror.example.com:5000/prestodb/presto:0.290',
        'vendor/presto:2',
        'trinodb/trino:476',
      ),
      etcConfig,
      rules: fc.constantFrom('{}', '{"catalogs": [{"allow": "all"}]}'),
      resourceGroups: fc.constantFrom(...[1, 2].map(resourceGroups)),
      sizeLimit: fc.constantFrom('1Gi', '1.5G'),
      podOverrides: SAMPLE_OVERRIDES,
      'nodePorts.http': nodePortsFrom(30_100),
      'nodePorts.https': nodePortsFrom(30_200),
    },
  },
};
