// Whatever the last release admitted and rendered, this one carries on with.
import { join } from 'node:path';
import fc from 'fast-check';
import { operators } from 'keelhook';
import { settle } from 'keelhook/testing';
import t from 'tap';
import { replacedAt } from '#dist/kit/base/json.js';
import { lastApplied } from '#dist/kit/kube/last-applied.js';
import { step } from '#dist/model/settle.js';
import { manifestsOf } from '#dist/testing/generate.js';
import { SEED } from '#support/inputs/arbitraries.js';
import { generationOf } from '#support/inputs/generators.js';
import { buildRelease, lacksRelease } from '../torture/release.js';

const RELEASE = 'c053ff2';
const ADMITTED = 300;
/** The upgrade page says why the other kinds' pods do. */
const NEVER_RESTARTED = ['PrestoCluster', 'Hazelcast'];

const templatesIn = ({ children }) => children.map(lastApplied).flatMap(({ spec }) => spec?.template ?? []);

/** That release warned of these as unknown. Whoever stored one anyway now gets what it asks for. */
function withoutLaterFields(earlier, manifest) {
  const { unknownFields } = earlier.readSpec(manifest.spec ?? {});
  return JSON.parse(JSON.stringify(unknownFields.reduce((rest, path) => replacedAt(rest, path, undefined), manifest)));
}

await t.test(`objects that ${RELEASE} stored`, { skip: await lacksRelease(RELEASE) }, async (t) => {
  const checkout = await buildRelease(RELEASE);
  const old = {
    ...(await import(join(checkout, 'bundle/index.js'))),
    ...(await import(join(checkout, 'bundle/testing/index.js'))),
  };

  for (const operator of operators) {
    const { kind } = operator.type;
    const earlier = old.operators.find(({ type }) => type.kind === kind);
    if (earlier === undefined) continue;
    await t.test(kind, async (t) => {
      const generation = await generationOf(operator);
      const start = { others: generation.others };
      const [held, restarted] = [[], []];
      let admitted = 0;
      for (const generated of fc.sample(manifestsOf(operator, generation), { seed: SEED, numRuns: 20 * ADMITTED })) {
        const manifest = withoutLaterFields(earlier, generated);
        const created = await old.applyManifest(earlier, manifest, start).catch(() => undefined);
        if (created === undefined) continue;
        const world = await old.settle(earlier, created);
        const { held: hold } = await step(operator, world, new Date(0));
        if (hold) held.push(hold.message);
        if (NEVER_RESTARTED.includes(kind)) {
          const after = templatesIn(await settle(operator, world));
          if (JSON.stringify(after) !== JSON.stringify(templatesIn(world))) restarted.push(manifest.spec);
        }
        if (++admitted === ADMITTED) break;
      }
      t.ok(admitted >= 50, `${admitted} were admitted`);
      t.strictSame(held, [], 'none is held');
      if (NEVER_RESTARTED.includes(kind)) t.strictSame(restarted.slice(0, 1), [], 'no pod restarts');
    });
  }
});
