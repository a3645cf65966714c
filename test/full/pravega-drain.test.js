// The drain Job's own command and variables, against the BookKeeper releases that Pravega's images hold.
import { dirname, join } from 'node:path';
import t from 'tap';
import { drainJob } from '#dist/operators/pravega/children/jobs.js';
import { topologyOf } from '#dist/operators/pravega/topology.js';
import { admit, stored } from '#support/offline.js';
import { scratch } from '#support/paths.js';
import { alpha, commandOf, pravega } from '#support/pravega/index.js';
import { bookKeeper, CLIENTS, formatBookies, isolatedTest } from '#support/pravega/servers.js';
import { startZooKeeper } from '#support/pravega/zookeeper.js';
import { mustRun, run } from '#support/processes.js';

const RELEASES = ['4.5.0', '4.7.3', '4.9.2'];

async function drainsEveryLedger(t, program) {
  const zookeeper = await startZooKeeper(t);
  const topology = topologyOf(stored((await admit(pravega, alpha({ zookeeperUri: zookeeper.address }))).object));
  const claim = { metadata: { name: 'journal', uid: '1' } };
  const job = drainJob(topology, {
    role: topology.bookies,
    version: '0.4.0',
    ordinal: 2,
    journal: claim,
    pvcs: [claim],
  });
  const PATH = `${dirname(program.bin('java'))}:${process.env.PATH}`;
  const drain = (JOURNAL) => run(...commandOf(job, { JOURNAL, PATH, CLASSPATH: program.classpath }));

  const classes = scratch(t);
  await mustRun(program.bin('javac'), [
    '-proc:none',
    '-cp',
    program.classpath,
    '-d',
    classes,
    join(CLIENTS, 'Ledgers.java'),
  ]);
  const client = [
    '-cp',
    `${classes}:${program.classpath}`,
    'Ledgers',
    zookeeper.address,
    '/pravega/example/bookkeeper/ledgers',
  ];
  const ledgers = async (...args) => (await mustRun(program.bin('java'), [...client, ...args])).trim().split('\n');

  // The delay keeps the bookies from copying anything unless the Job tells them to.
  const recovery = ['autoRecoveryDaemonEnabled=true', 'lostBookieRecoveryDelay=3600'];
  const startBookie = await formatBookies(t, program, zookeeper, 'example', recovery);
  const [second, third] = await Promise.all([1, 2].map(startBookie));
  const ids = await ledgers('write', '3');
  await startBookie(0);

  await third.stop();
  t.match(await drain(scratch(t)), { code: 1, stderr: 'does not hold the cookie' }, 'no cookie, no success');
  t.match(await drain(third.journal), { code: 0, stdout: 'Decommissioning bookie-2.test:3183' });

  await second.stop();
  const entries = ids.flatMap((id) => Array.from({ length: 50 }, (_, entry) => `${id}:${entry}`));
  t.equal(entries.length, 150);
  t.strictSame(await ledgers('read', ...ids), entries, 'a bookie that came after the writes serves them all');

  await zookeeper.stop();
  t.not((await drain(second.journal)).code, 0, 'no ZooKeeper, no success');
}

await isolatedTest(t, 'draining real bookies', RELEASES.map(bookKeeper), async (t) => {
  for (const release of RELEASES) {
    await t.test(`BookKeeper ${release}`, { timeout: 360_000 }, (t) => drainsEveryLedger(t, bookKeeper(release)));
  }
});
