// The rendered drain Job and bookie settings, against the BookKeeper releases that Pravega's images hold.
import { dirname, join } from 'node:path';
import t from 'tap';
import { scratch } from '#support/paths.js';
import { alpha, commandOf } from '#support/pravega/index.js';
import { bookKeeper, CLIENTS, formatBookies, LOCAL_BOOKIE_OPTIONS, isolatedTest } from '#support/pravega/servers.js';
import { World } from '#support/pravega/world.js';
import { startZooKeeper } from '#support/pravega/zookeeper.js';
import { mustRun, run } from '#support/processes.js';

const RELEASES = { '0.4.0': '4.5.0', '0.6.1': '4.7.3', '0.7.0': '4.9.2' };

/** The children of a cluster from which a bookie is leaving. */
async function leavingCluster(version, zookeeperUri) {
  // The delay keeps the bookies from copying anything unless the Job tells them to. The image of 0.4 does not read it.
  const bookkeeper = { replicas: 4, options: { ...LOCAL_BOOKIE_OPTIONS, lostBookieRecoveryDelay: 3600 } };
  const world = await World.running(alpha({ version, zookeeperUri, bookkeeper }));
  world.jobOutcome = undefined;
  await world.edit({ bookkeeper: { replicas: 3 } });
  await world.run();
  return { job: world.list('Job')[0], configMap: world.get('ConfigMap', 'example-bookie') };
}

async function drainsEveryLedger(t, version) {
  const program = bookKeeper(RELEASES[version]);
  const zookeeper = await startZooKeeper(t);
  const { job, configMap } = await leavingCluster(version, zookeeper.address);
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

  const startBookie = await formatBookies(t, program, zookeeper, configMap, version);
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

await isolatedTest(t, 'draining real bookies', Object.values(RELEASES).map(bookKeeper), async (t) => {
  for (const [version, release] of Object.entries(RELEASES)) {
    await t.test(`BookKeeper ${release}`, { timeout: 360_000 }, (t) => drainsEveryLedger(t, version));
  }
});
