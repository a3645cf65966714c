// Admission's advice on properties, against those that each real release declares.
import t from 'tap';
import { admit } from '#support/offline.js';
import { etc, memoryLimit, presto } from '#support/presto/index.js';
import { installTrino, propertiesOf } from '#support/presto/trino-image.js';
import { trinoCluster } from '#support/presto/trino.js';

const VERSIONS = ['434', '476', '483'];
/** No release takes these. */
const PRESTODB_ONLY = [
  'query.max-total-memory-per-node',
  'experimental.reserved-pool-enabled',
  'resources.reserved-system-memory',
  'internal-communication.jwt.enabled',
  'http-server.authentication.allow-forwarded-https',
];
/** 483 declares it, and reads it only in a mode of discovery that is not the default. */
const SKIPPED = 'discovery-server.enabled';

async function warnedOf(version, keys) {
  const config = keys.map((key) => `${key}=\${ENV:VALUE}`).join('\n');
  const coordinatorConfig = etc({ 'config.properties': config }, memoryLimit('2Gi'));
  const { warnings } = await admit(presto, trinoCluster({ image: `trinodb/trino:${version}`, coordinatorConfig }));
  return warnings.flatMap((text) => /not have ([^\s,]+)/.exec(text)?.[1] ?? []);
}

await t.test('properties of real Trino', { skip: await installTrino(...VERSIONS) }, async (t) => {
  const taken = [];
  for (const version of VERSIONS) taken.push(await propertiesOf(version));
  const keys = [...new Set([...PRESTODB_ONLY, ...taken.flat()])].filter((key) => key !== SKIPPED);
  const warned = await Promise.all(VERSIONS.map((version) => warnedOf(version, keys)));
  const known = [...new Set([...PRESTODB_ONLY, ...warned.flat()])].sort();
  t.ok(known.length > 40, `admission knows ${known.length} of ${keys.length} properties`);
  for (const [index, version] of VERSIONS.entries()) {
    t.strictSame(
      warned[index].sort(),
      known.filter((key) => !taken[index].includes(key)),
      version,
    );
  }
});
