import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { installHazelcast } from '#support/hazelcast/members.js';
import { conditionOf, runHazelcast, SLOW } from '#support/hazelcast/pods.js';
import { testOnNode } from '#support/lab/node.js';
import { signalProgram } from '#support/lab/pods.js';

const [ENTRIES, BATCH] = [100_000, 5000];
const valueOf = (key) => `value ${key}`.padEnd(100, '.');
const batches = Array.from({ length: ENTRIES / BATCH }, (_, batch) =>
  Array.from({ length: BATCH }, (_, offset) => batch * BATCH + offset),
);

await testOnNode(
  t,
  `members come and go with data, under ${DRIVER}`,
  { install: installHazelcast },
  async (t, node) => {
    const { lab, namespace, parent, pods, untilMembers, define, withClient } = await runHazelcast(t, node, {});
    const uids = async () => (await pods()).map(({ metadata }) => metadata.uid);
    const intactEntries = () =>
      withClient(async (client) => {
        const map = await client.getMap('sample');
        let intact = 0;
        for (const keys of batches)
          intact += (await map.getAll(keys)).filter(([key, value]) => value === valueOf(key)).length;
        return intact;
      });
    /** A frozen member's pod stays ready for 100 s, so only the cluster can tell that it must not lose another. */
    const whileOneIsFrozen = async (t, edit, reason) => {
      const [[frozen], before] = [await pods(), await uids()];
      signalProgram(frozen, 'java', 'SIGSTOP');
      try {
        await edit();
        const live = await lab.until(parent, reason, (live) => conditionOf(live, 'Ready').reason === reason);
        t.match(live.status.message, 'hz-0 gave no answer on port 8081');
        await sleep(5000);
        t.strictSame(await uids(), before, 'no member stops meanwhile');
      } finally {
        signalProgram(frozen, 'java', 'SIGCONT');
      }
    };

    await untilMembers(3);
    await define('Map', {});
    await withClient(async (client) => {
      const map = await client.getMap('sample');
      for (const keys of batches) await map.setAll(keys.map((key) => [key, valueOf(key)]));
    });

    await t.test('a rolling restart waits until the cluster is safe, and loses no entry', async (t) => {
      const before = await uids();
      await whileOneIsFrozen(t, () => lab.api.patch(parent, { spec: { properties: { note: 'edited' } } }), 'NotSafe');
      await untilMembers(3);
      t.strictSame(
        (await uids()).filter((uid) => before.includes(uid)),
        [],
        'every pod is new',
      );
      t.equal(await intactEntries(), ENTRIES);
    });

    await t.test('so does a scale to two', async (t) => {
      await whileOneIsFrozen(
        t,
        () => lab.mustKubectl(['scale', 'hz/hz', '-n', namespace, '--replicas=2']),
        'ScalingDown',
      );
      await untilMembers(2);
      t.equal(await intactEntries(), ENTRIES);
    });

    await t.test('deleting the cluster with --cascade=orphan leaves its members and its definitions', async (t) => {
      const before = await uids();
      await lab.mustKubectl(['delete', 'hz/hz', '-n', namespace, '--cascade=orphan', `--timeout=${SLOW.seconds}s`]);
      const maps = await lab.api.list({ apiVersion: 'hazelcast.com/v1alpha1', kind: 'Map' }, namespace);
      t.strictSame(
        maps.map(({ metadata }) => [metadata.name, metadata.deletionTimestamp]),
        [['sample', undefined]],
      );
      t.strictSame(await uids(), before);
    });
  },
);
