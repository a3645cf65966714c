// Changing any one field of a spec changes a child or an effect, or brings a warning that names it.
import fc from 'fast-check';
import { operators } from 'keelhook';
import { healthyCluster, settle } from 'keelhook/testing';
import t from 'tap';
import { isProblem } from '#dist/kit/base/findings.js';
import { replacedAt, sameJson, valueAt } from '#dist/kit/base/json.js';
import { lastApplied } from '#dist/kit/kube/last-applied.js';
import { admitDocuments } from '#dist/model/admit.js';
import { asDocument } from '#dist/model/manifest.js';
import { valuesOf } from '#dist/testing/arbitraries.js';
import { SEED } from '#support/inputs/arbitraries.js';
import { generationOf } from '#support/inputs/generators.js';
import { stored } from '#support/offline.js';
import { examplesOf } from '#support/paths.js';

/** One value may mean what the default does, so a field is judged by several. */
const VALUES_PER_FIELD = 3;

/** Fields that act only on something that creating a healthy cluster does not bring. Their kinds' tests cover them. */
const ACT_LATER = {
  PravegaCluster: { 'spec.pravega.rollbacktimeout': 'a rollback' },
  RedisCluster: {
    ...Object.fromEntries(
      ['schedule', 'timeZone', 'keep', 'timeoutSeconds', 's3', 'claimName', 'image', 'podOverrides'].map((key) => [
        `spec.backup.${key}`,
        'a backup',
      ]),
    ),
    'spec.passwordGracePeriodSeconds': 'a rotation',
  },
  RedisBackup: {
    'spec.cluster': 'a cluster with a master',
    'spec.s3': 'the same',
    'spec.claimName': 'the same',
    'spec.deletionPolicy': 'its deletion',
  },
};

const hazelcast = operators.find(({ type }) => type.kind === 'Hazelcast');

/** Each field as its path and its schema. A list, a map, and a block with required fields each count as one. */
function fieldsOf({ properties }, path = ['spec']) {
  return Object.entries(properties).flatMap(([name, node]) =>
    node.properties && !node.required?.length ? fieldsOf(node, [...path, name]) : [[[...path, name], node]],
  );
}

const isEmpty = (value) => value === '' || (typeof value === 'object' && Object.values(value ?? {}).every(isEmpty));
const overlaps = (a, b) => a.length > 1 && a.every((key, index) => index >= b.length || key === b[index]);

async function actsOf(operator, parent, others) {
  const acts = [];
  const react = (step) => {
    acts.push(step.effects, step.world.children.map(lastApplied));
    return healthyCluster(step);
  };
  await settle(operator, { parent, children: [], others }, { react, mostSyncs: 60 });
  return acts;
}

/** All that creating the manifest leads to; `undefined` when it is denied. */
async function outcomeOf(operator, manifest, others) {
  const [{ findings, defaulted }] = await admitDocuments([operator], [manifest, ...others].map(asDocument));
  if (findings.some(isProblem)) return undefined;
  const parent = stored(defaulted);
  // A data structure acts through the configuration of its cluster.
  const isStructure = parent.spec.hazelcastResourceName !== undefined;
  const acts = isStructure
    ? await actsOf(hazelcast, stored(examplesOf(hazelcast)[0], { name: parent.spec.hazelcastResourceName }), [
        { ...parent, status: { state: 'Persisting' } },
      ])
    : await actsOf(operator, parent, others);
  return { spec: parent.spec, warned: findings.map(({ path }) => path), acts };
}

/** `undefined` when too few values are admitted to tell. */
async function isSilent(outcomeFor, example, path, values) {
  const before = await outcomeFor(example);
  const seen = valueAt(before, path) === undefined ? [] : [valueAt(before, path)];
  for (const value of values) {
    const after = await outcomeFor(replacedAt(example, path, value));
    if (after === undefined || seen.some((other) => sameJson(other, valueAt(after, path)))) continue;
    if (!sameJson(after.acts, before.acts) || after.warned.some((named) => overlaps(named, path))) return false;
    if (seen.push(valueAt(after, path)) === VALUES_PER_FIELD) break;
  }
  return seen.length > 1 || undefined;
}

for (const operator of operators) {
  t.test(operator.type.kind, async (t) => {
    const { examples, hints, others } = await generationOf(operator);
    const outcomeFor = (manifest) => outcomeOf(operator, manifest, others);
    const fields = fieldsOf(operator.specSchema);
    const [silent, judged] = [new Set(), new Set()];
    for (const [path, node] of fields) {
      const name = path.join('.');
      const samples = fc.sample(valuesOf(node, hints, name), { seed: SEED, numRuns: 20 });
      const values = [...new Set(samples.map((value) => JSON.stringify(value)))].map((text) => JSON.parse(text));
      for (const example of examples) {
        const verdict = await isSilent(
          outcomeFor,
          example,
          path,
          values.filter((value) => !isEmpty(value)),
        );
        if (verdict !== undefined) judged.add(name);
        if (verdict) silent.add(name);
      }
    }
    t.strictSame([...silent], Object.keys(ACT_LATER[operator.type.kind] ?? {}));
    t.ok(judged.size >= fields.length / 2, `${judged.size} of ${fields.length} fields had values that are admitted`);
  });
}
