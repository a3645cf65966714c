// `keelhook check` must say what a real API server says, with our CRDs and webhooks in it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { operators } from '#dist/operators/index.js';
import { keelhook } from '#support/cli.js';
import { SEED } from '#support/inputs/arbitraries.js';
import { generationOf } from '#support/inputs/generators.js';
import { envelopeMutations, mutationsOf } from '#support/inputs/mutations.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { EXAMPLES, readObjects, scratch, yamlFilesIn } from '#support/paths.js';

const MUTATIONS = Math.max(200, Number(process.env.KEELHOOK_TEST_RUNS ?? 0));

const kinds = await Promise.all(operators.map(async (operator) => ({ operator, ...(await generationOf(operator)) })));
const isServed = ({ kind }) => operators.some(({ type }) => type.kind === kind);
/** What the examples refer to. Both sides can look these up. */
const neighbours = yamlFilesIn(EXAMPLES)
  .flatMap(readObjects)
  .filter((object) => !isServed(object) && !object.apiVersion.startsWith('keda.sh/'));

function casesOf(system, firstSeed) {
  const examples = kinds
    .filter(({ operator }) => operator.definition.name === system)
    .flatMap(({ operator, examples, hints }) =>
      examples.map((object) => ({ what: 'example', operator, hints, object })),
    );
  const mutations = Array.from({ length: MUTATIONS }, (_, index) => {
    const { operator, object, hints } = examples[index % examples.length];
    // Its own name, so that it is no neighbour of the others in one run of check.
    const named = { ...object, metadata: { ...object.metadata, name: `case-${index}` } };
    const parameters = { seed: firstSeed + index, numRuns: 1, unbiased: true };
    return { operator, ...fc.sample(mutationsOf(operator, named, hints), parameters)[0] };
  });
  return [...examples, ...mutations];
}

/** For each case, the lines in which one run of `check` refuses it. */
async function refusalsOfCheck(cwd, cases, flags) {
  const files = cases.map((_, index) => `${index}.json`);
  cases.forEach(({ object }, index) => writeFileSync(join(cwd, files[index]), JSON.stringify(object, null, 2)));
  const input = neighbours.map((object) => JSON.stringify(object)).join('\n---\n');
  const { stdout, stderr } = await keelhook(['check', ...flags, '-', ...files], { cwd, input });
  const lines = [...stdout.split('\n').filter((line) => /^\S+ error: /.test(line)), ...stderr.split('\n')];
  const allowed = Number(/^(\d+) allowed/m.exec(stdout)?.[1]);
  return { allowed, refusals: files.map((file) => lines.filter((line) => line.startsWith(`${file}:`))) };
}

/** As kubectl sends it: strict about unknown fields, and to the namespace and version that the manifest names. */
async function refusalOfServer(api, { operator, object }) {
  const { namespace } = object.metadata ?? {};
  const place = typeof namespace === 'string' && namespace !== '' ? namespace : 'default';
  const url = `/apis/${object.apiVersion}/namespaces/${place}/${operator.type.plural}?dryRun=All&fieldValidation=Strict`;
  try {
    await api.send('POST', url, object);
    return undefined;
  } catch (error) {
    // A webhook that broke is no verdict.
    if (error.status === undefined || error.message.includes('failed calling webhook')) throw error;
    return /"message":"(.*?)","reason"/.exec(error.message)?.[1] ?? error.message;
  }
}

await t.test('check and a real API server', { skip: await lacksControlPlane() }, async (t) => {
  const settings = kinds.flatMap(({ lab }) => lab.settings ?? []);
  const foreignCrds = kinds.flatMap(({ lab }) => lab.foreignCrds ?? []).join('\n---\n');
  const lab = await startLab(t, operators, { settings, foreignCrds });
  await lab.mustKubectl(['apply', '-f', '-'], { apiVersion: 'v1', kind: 'List', items: neighbours });
  const flags = settings.map((setting) => `--set=${setting}`);

  const compare = async (t, cases) => {
    const { allowed, refusals } = await refusalsOfCheck(scratch(t), cases, flags);
    const disagreements = [];
    for (const [index, { what, path, value }] of cases.entries()) {
      const [check, server] = [refusals[index][0], await refusalOfServer(lab.api, cases[index])];
      if (what === 'example' ? !check && !server : !check === !server) continue;
      const edit = `${path?.join('.')} = ${JSON.stringify(value)?.slice(0, 200)}`;
      disagreements.push(`${what}: ${edit}: check: ${check ?? 'allowed'}; server: ${server ?? 'allowed'}`);
    }
    t.strictSame(disagreements, []);
    const denied = refusals.filter((lines) => lines.length > 0).length;
    t.equal(allowed + denied, cases.length, 'check judged every case');
    t.ok(Math.min(allowed, denied) >= cases.length / 5, `${allowed} allowed, ${denied} denied`);
  };

  const systems = [...new Set(operators.map(({ definition }) => definition.name))];
  for (const [index, system] of systems.entries()) {
    await t.test(`${system}: they agree on every example, and on ${MUTATIONS} mutations`, (t) =>
      compare(t, casesOf(system, SEED + index * MUTATIONS)),
    );
  }

  await t.test('they agree on metadata and status', (t) => {
    const [{ operator, examples }] = kinds;
    return compare(
      t,
      envelopeMutations(examples[0]).map((mutation) => ({ operator, ...mutation })),
    );
  });
});
