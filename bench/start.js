// From starting a process to its first answer. Pepr is left out, since it first waits up to 3 s on purpose.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MAIN } from '#support/cli.js';
import { reviewOf } from '#support/offline.js';
import { EXAMPLES, readObjects, ROOT } from '#support/paths.js';
import { printTable, ratios, spread, verdict } from './lib/report.js';
import { prestoReview } from './lib/review.js';
import { controllerRuntime, floor, keelhook, launch, PEERS, SERVER_CORE } from './lib/servers.js';

const ROUNDS = 21;
const WEBSITE = join(ROOT, 'test', 'support', 'website');

const fetchHost = (name, which) => ({
  name,
  path: '/mutate',
  command: ({ directory }, [port]) => ({
    argv: [process.execPath, join(PEERS, 'fetch-host.js'), port, directory, which],
  }),
});

const review = JSON.stringify(reviewOf(readObjects(join(WEBSITE, 'hello.yaml'))[0]));

/** As `keelhook init` makes one, with this checkout as its package. */
function projectIn(directory) {
  const project = join(directory, 'project');
  if (existsSync(project)) return project;
  mkdirSync(join(project, 'node_modules'), { recursive: true });
  symlinkSync(ROOT, join(project, 'node_modules', 'keelhook'));
  copyFileSync(join(WEBSITE, 'website.mjs'), join(project, 'website.mjs'));
  const content = { keelhook: { operators: ['website.mjs'] }, dependencies: { keelhook: `file:${ROOT}` } };
  writeFileSync(join(project, 'package.json'), JSON.stringify(content));
  return project;
}

const inProject = {
  ...keelhook,
  name: "A user's own operator, in a project",
  review,
  command: (site, ports) => ({ ...keelhook.command(site, ports), cwd: projectIn(site.directory) }),
};

const loneFile = {
  ...keelhook,
  name: "A user's own operator, with `--operator`",
  review,
  command(site, ports) {
    const { argv, env } = keelhook.command(site, ports);
    return { argv: [...argv, `--operator=${join(WEBSITE, 'website.mjs')}`], env };
  },
};

const CONTESTANTS = [
  floor,
  keelhook,
  inProject,
  loneFile,
  fetchHost('A bare Fetch handler', 'bare'),
  fetchHost('`createHandler`', 'keelhook'),
  controllerRuntime,
];

export async function start(site) {
  const times = CONTESTANTS.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, contestant] of CONTESTANTS.entries()) {
      const server = await launch(site, contestant, contestant.review ?? prestoReview(`analytics-${round}`));
      assert.equal(server.firstAnswer.response?.allowed, true, `${contestant.name} did not allow its review`);
      times[index].push(server.startMilliseconds);
      await server.stop();
    }
  }
  printTable(
    'Start to first answer',
    CONTESTANTS.map(({ name }, index) => ({ Server: name, 'Time, ms': spread(times[index]) })),
  );
  const [bare, ours, project, file, bareHandler, handler] = times;
  return [
    verdict('Start to first answer: Keelhook ÷ the baseline', ratios(ours, bare), { atMost: 1.6 }),
    verdict("The same, with a user's own operator in a project", ratios(project, bare), { atMost: 1.8 }),
    verdict('The same, with `--operator`', ratios(file, bare), { atMost: 1.8 }),
    verdict('The same, through `createHandler`', ratios(handler, bare), { atMost: 1.8 }),
    verdict('`createHandler` ÷ a bare Fetch handler', ratios(handler, bareHandler), { atMost: 1.8 }),
  ];
}

/** From starting Node.js to its exit, which must be with 0. */
function millisecondsOf(args) {
  const began = performance.now();
  execFileSync('taskset', ['--cpu-list', SERVER_CORE, process.execPath, ...args], { env: { PATH: process.env.PATH } });
  return performance.now() - began;
}

export function check() {
  const [bare, ours] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    bare.push(millisecondsOf(['-e', '0']));
    // Not one of the samples that the code cache is made with.
    ours.push(millisecondsOf([MAIN, 'check', join(EXAMPLES, 'presto-minimal.yaml')]));
  }
  printTable('`check` of one file', [
    { Command: '`node -e 0`', 'Time, ms': spread(bare) },
    { Command: '`keelhook check`', 'Time, ms': spread(ours) },
  ]);
  return [verdict('`check` of one file ÷ `node -e 0`', ratios(ours, bare), { atMost: 3 })];
}
