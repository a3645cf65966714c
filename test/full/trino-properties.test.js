// Admission's advice on properties, against the list of faults with which each real release exits.
import t from 'tap';
import { testOnNode } from '#support/lab/node.js';
import { admit } from '#support/offline.js';
import { scratch } from '#support/paths.js';
import { etc, memoryLimit, presto } from '#support/presto/index.js';
import { podsOf, SLOW, startPrestoLab } from '#support/presto/lab.js';
import { installTrino, loadTrinoImage } from '#support/presto/trino-image.js';
import { trinoCluster } from '#support/presto/trino.js';
import { eventually } from '#support/processes.js';

const VERSIONS = ['434', '476', '483'];

/** Values that a release which has the property takes. */
const PROPERTIES = {
  'query.max-total-memory-per-node': '100MB',
  'experimental.reserved-pool-enabled': 'false',
  'resources.reserved-system-memory': '100MB',
  'internal-communication.jwt.enabled': 'false',
  'optimizer.use-mark-distinct': 'true',
  'http-server.authentication.allow-forwarded-https': 'true',
  'experimental.max-spill-per-node': '1GB',
  'experimental.query-max-spill-per-node': '1GB',
  'experimental.spill-enabled': 'false',
  'experimental.spiller-threads': '2',
  'experimental.memory-revoking-target': '0.5',
  'experimental.enable-dynamic-filtering': 'true',
  'query.max-age': '20m',
  'query.low-memory-killer.delay': '1m',
  'query.initial-hash-partitions': '100',
  'optimizer.optimize-hash-generation': 'true',
  'optimizer.optimize-mixed-distinct-aggregations': 'true',
  'task.shard.max-threads': '4',
  'task.verbose-stats': 'false',
  'retry-attempts': '2',
  'enable-coordinator-dynamic-filters-distribution': 'true',
  'legacy.materialized-view-grace-period': 'false',
  'task.statistics-cpu-timer-enabled': 'true',
  'enable-large-dynamic-filters': 'true',
  'dynamic-filtering.small.max-size-per-filter': '5MB',
  'dynamic-filtering.large-broadcast.max-size-per-driver': '1MB',
  'deprecated.omit-datetime-type-precision': 'false',
  'protocol.spooling.enabled': 'false',
  'exchange.compression-codec': 'LZ4',
  'spill-compression-codec': 'LZ4',
  'max-tasks-waiting-for-node-per-query': '5',
  'discovery.type': 'announce',
  'retry-policy.allowed': 'NONE',
  'query.max-write-physical-size': '1TB',
  'discovery-server.enabled': 'true',
  'query.max-run-time': '1h',
};

const keysIn = (text) => Object.keys(PROPERTIES).filter((key) => text.split(/[\s',]+/).includes(key));
const config = Object.entries(PROPERTIES)
  .map((entry) => entry.join('='))
  .join('\n');

await testOnNode(t, 'properties on real Trino', { install: () => installTrino(...VERSIONS) }, async (t, node) => {
  const { lab, namespace } = await startPrestoLab(t, node);
  for (const version of VERSIONS) {
    const image = await loadTrinoImage(node, scratch(t), version);
    const spec = { image, workers: 0, coordinatorConfig: etc({ 'config.properties': config }, memoryLimit('2Gi')) };
    const manifest = trinoCluster(spec, { name: `trino-${version}`, namespace });
    const parent = await lab.api.create(manifest);
    const faults = await eventually(
      'the list of faults',
      async () => {
        const [{ metadata }] = await podsOf(lab, parent);
        const log = await lab.mustKubectl(['logs', '-n', namespace, metadata.name]);
        return log.match(/^\d+\) Error: .*/gm);
      },
      SLOW,
    );
    await lab.api.delete(parent);
    const { warnings } = await admit(presto, manifest);
    t.strictSame(keysIn(warnings.join('\n')), keysIn(faults.join('\n')), version);
  }
});
