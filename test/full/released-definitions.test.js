// Users' own kinds, written for the first release, under that release and under this one.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { manifestsOf } from '#dist/testing/generate.js';
import { ANY_PORTS, MAIN } from '#support/cli.js';
import { SEED } from '#support/inputs/arbitraries.js';
import { hookBody, reviewOf, stored } from '#support/offline.js';
import { ROOT, scratch } from '#support/paths.js';
import { eventually, mustRun, start } from '#support/processes.js';
import kinds from '#support/released-definitions.mjs';
import { call } from '#support/service/https.js';
import { secret } from '#support/widget.js';
import { buildRelease, lacksRelease } from '../torture/release.js';

const RELEASE = 'c053ff2';
const FLAGS = [
  `--operator=${join(ROOT, 'test/support/released-definitions.mjs')}`,
  '--operators=reports,notes',
  '--set=reports.image=report:2',
];
const job = stored({ apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'earlier' } });

function callsAbout(operator, manifest) {
  const seen = { children: [job], related: [secret('s')] };
  const deleted = stored(manifest, { deletionTimestamp: '2026-01-01T00:00:00Z' });
  return [
    ['/mutate', reviewOf(manifest)],
    ['/validate', reviewOf(manifest)],
    [`/customize/${operator.type.plural}`, { parent: stored(manifest) }],
    [`/sync/${operator.type.plural}`, hookBody(operator, manifest, seen)],
    [`/finalize/${operator.type.plural}`, hookBody(operator, deleted, seen)],
  ];
}

/** Returns a function from a call to its answer. */
async function serving(t, main) {
  const cwd = scratch(t);
  const server = start(process.execPath, [main, 'serve', '--dev', '--cert-dir=.', ...ANY_PORTS, ...FLAGS], { cwd });
  t.teardown(() => server.stop());
  const { ports } = JSON.parse(await eventually('the server', () => /^.*"listening".*\n/m.exec(server.stderr)?.[0]));
  const ca = readFileSync(join(cwd, 'ca.crt'));
  return async (path, body) => {
    const { status, text } = /^\/(mutate|validate)/.test(path)
      ? await call(`https://127.0.0.1:${ports.admission}${path}`, { method: 'POST', ca, body })
      : await fetch(`http://127.0.0.1:${ports.hooks}${path}`, { method: 'POST', body: JSON.stringify(body) }).then(
          async (response) => ({ status: response.status, text: await response.text() }),
        );
    return { status, body: JSON.parse(text.replace(/"lastTransitionTime":"[^"]+"/g, '"lastTransitionTime":""')) };
  };
}

await t.test(`definitions written for ${RELEASE}`, { skip: await lacksRelease(RELEASE) }, async (t) => {
  const mains = [join(await buildRelease(RELEASE), 'bundle/main.js'), MAIN];

  await t.test('give the same manifests', async (t) => {
    for (const more of [[], ['--namespaces=a,b']]) {
      const [before, after] = await Promise.all(
        mains.map(
          async (main) =>
            JSON.parse(await mustRun(process.execPath, [main, 'manifests', '-o', 'json', ...FLAGS, ...more])).items,
        ),
      );
      t.ok(before.length > 10);
      for (const { kind, metadata } of before)
        if (kind.endsWith('Controller')) metadata.labels['keelhook/operator'] = metadata.name.replace('keelhook-', '');
      // Besides that label, the one correction: a silent customize hook held up other people's controllers.
      for (const { spec } of before) if (spec?.hooks?.customize) spec.hooks.customize.webhook.timeout = '2s';
      t.strictSame(after, before);
    }
  });

  await t.test('give the same replies', async (t) => {
    const [before, after] = [await serving(t, mains[0]), await serving(t, mains[1])];
    for (const operator of kinds) {
      const manifests = fc.sample(manifestsOf(operator, { hints: { secret: ['s'] } }), { seed: SEED, numRuns: 100 });
      const statuses = new Set();
      const differing = [];
      for (const [path, body] of manifests.flatMap((manifest) => callsAbout(operator, manifest))) {
        const answers = [await before(path, body), await after(path, body)];
        statuses.add(answers[0].status);
        if (!isDeepStrictEqual(...answers)) differing.push(answers);
      }
      t.strictSame([...statuses], [200]);
      t.strictSame(differing[0]?.[1], differing[0]?.[0], operator.type.kind);
    }
  });
});
