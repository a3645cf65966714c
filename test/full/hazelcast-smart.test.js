import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { installHazelcast } from '#support/hazelcast/members.js';
import { conditionOf, fromOutside, runHazelcast, SLOW } from '#support/hazelcast/pods.js';
import { testOnNode } from '#support/lab/node.js';
import { signalProgram } from '#support/lab/pods.js';
import { eventually } from '#support/processes.js';

const ENTRIES = 2000;
const options = { install: installHazelcast, workers: 2 };

await testOnNode(t, `a Hazelcast in two zones with node ports, under ${DRIVER}`, options, async (t, node) => {
  for (const number of [1, 2]) {
    await node.plane.mustKubectl(['label', `node/node-${number}`, `topology.kubernetes.io/zone=zone-${number}`]);
  }
  const { lab, namespace, parent, pods, untilMembers, withClient } = await runHazelcast(t, node, {
    exposeExternally: { type: 'Smart', discoveryServiceType: 'NodePort' },
    highAvailabilityMode: 'ZONE',
  });
  const running = await untilMembers(3, (live) => conditionOf(live, 'Exposed').status === 'True');
  const [address, ...members] = running.status.externalAddresses.split(',');
  const [{ status: first }] = await pods();
  const task = { address, smartRouting: true, podIP: first.podIP, name: 'outside', count: ENTRIES };

  await t.test('each member has a Service of its name, and the status has its node and port', async (t) => {
    const expected = [];
    for (const { metadata, status } of await pods()) {
      const { spec } = await lab.api.get({ apiVersion: 'v1', kind: 'Service' }, namespace, metadata.name);
      expected.push(`${status.hostIP}:${spec.ports[0].nodePort}`);
    }
    t.strictSame(members, expected);
    t.strictSame(
      running.status.members.map(({ externalAddress }) => externalAddress),
      expected,
    );
  });

  await t.test('a smart client with no route to the pods connects to every member', async (t) => {
    const expected = { podRoute: 'ENETUNREACH', read: ENTRIES, members: members.toSorted(), connections: 3 };
    t.strictSame(await fromOutside(task), expected);
    const properties = { 'hazelcast.discovery.public.ip.enabled': true };
    t.strictSame(await fromOutside({ ...task, properties }), expected, "also as the vendor's manual sets it up");
  });

  await t.test('then nothing is written', async (t) => {
    const { writes, syncs } = await lab.writesWhileSettled(parent, 3);
    t.strictSame([writes, syncs > 0], [[], true]);
  });

  await t.test('two members of one zone die at once, and no entry is lost', async (t) => {
    t.has(conditionOf(running, 'HighlyAvailable'), { status: 'True', message: 'The ready members span 2 zones' });
    const all = await pods();
    const doomed = all.filter(({ spec }) => all.filter((other) => other.spec.nodeName === spec.nodeName).length === 2);
    t.equal(doomed.length, 2);
    const isSafe = async ({ status }) => (await fetch(`http://${status.podIP}:8081/hazelcast/health/cluster-safe`)).ok;
    await eventually('the backups', async () => (await Promise.all(all.map(isSafe))).every(Boolean), SLOW);
    for (const pod of doomed) signalProgram(pod, 'java', 'SIGKILL');
    const restarted = ({ status }) => status.members.filter(({ restartCount }) => restartCount > 0).length === 2;
    const after = await untilMembers(3, restarted);
    t.equal(await withClient(async (client) => (await client.getMap('outside')).size()), ENTRIES);
    t.equal(after.status.externalAddresses, running.status.externalAddresses, 'and they keep their addresses');
  });
});
