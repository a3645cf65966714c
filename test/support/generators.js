import fc from 'fast-check';
import { valuesOf } from './arbitraries.js';
import { examplesOf } from './paths.js';

const lines = (...choices) => fc.subarray(choices).map((picked) => picked.join('\n'));

/**
 * What the shared properties need to know of a kind beyond its schema: `hints` for fields whose text has a syntax,
 * and `pinned` fields, which an update that leaves them out inherits by design.
 */
const KINDS = {
  PrestoCluster: {
    pinned: { workers: 2 },
    hints: {
      image: fc.constantFrom(
        'prestodb/presto:0.293',
        'mirror.example.com:5000/prestodb/presto:0.290',
        'vendor/presto:2',
      ),
      etcConfig: fc.record(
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
      ),
    },
  },
};

/** Manifests that fit a kind's schema. Its rules will still deny many. */
export function manifestsOf(operator) {
  const { apiVersion, kind } = operator.type;
  const { hints, pinned } = KINDS[kind] ?? {};
  const examples = examplesOf(operator).map(({ spec }) => fc.constant(spec));
  const specs = fc.oneof(
    { arbitrary: valuesOf(operator.specSchema, hints), weight: 10 * examples.length },
    ...examples,
  );
  const manifest = (spec) => JSON.parse(JSON.stringify({ apiVersion, kind, metadata: { name: 'generated' }, spec }));
  return { any: specs.map(manifest), pin: (object) => ({ ...object, spec: { ...object.spec, ...pinned } }) };
}
