import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { installHazelcast } from '#support/hazelcast/members.js';
import { conditionOf, fromOutside, runHazelcast, SLOW } from '#support/hazelcast/pods.js';
import { testOnNode } from '#support/lab/node.js';

const ENTRIES = 1000;
const SERVICE = { apiVersion: 'v1', kind: 'Service' };
const options = { install: installHazelcast, workers: 2 };

await testOnNode(t, `a running Hazelcast is exposed and closed again, under ${DRIVER}`, options, async (t, node) => {
  const cluster = await runHazelcast(t, node, { clusterSize: 2, highAvailabilityMode: 'NODE' });
  const { lab, namespace, parent, pods, untilMembers, withClient } = cluster;
  const expose = (exposeExternally) => lab.api.patch(parent, { spec: { exposeExternally } });
  const untilExposed = () => untilMembers(2, (live) => conditionOf(live, 'Exposed').status === 'True');
  const services = async () =>
    (await lab.api.list(SERVICE, namespace)).map(
      ({ metadata, spec }) => `${metadata.name} ${spec.clusterIP === 'None' ? 'headless' : spec.type}`,
    );
  const visit = async (address, smartRouting) =>
    fromOutside({ address, smartRouting, podIP: (await pods())[0].status.podIP, name: 'outside', count: ENTRIES });

  t.has(conditionOf(await untilMembers(2), 'HighlyAvailable'), { message: 'The ready members span 2 nodes' });
  await withClient(async (client) => {
    const places = client
      .getCluster()
      .getMembers()
      .map(({ attributes }) => [...attributes]);
    const nodes = places.map((entries) => Object.fromEntries(entries)['hazelcast.partition.group.placement']);
    t.strictSame(nodes.sort(), ['node-1', 'node-2'], 'each member knows its node');
    await (await client.getMap('before')).putAll(Array.from({ length: ENTRIES }, (_, key) => [key, key]));
  });

  await t.test('a unisocket client with no route to the pods reads and writes through a node port', async (t) => {
    await expose({ type: 'Unisocket', discoveryServiceType: 'NodePort' });
    const { status } = await untilExposed();
    t.strictSame(await services(), ['hz NodePort', 'hz-members headless']);
    t.has(await visit(status.externalAddresses, false), { podRoute: 'ENETUNREACH', read: ENTRIES, connections: 1 });
  });

  await t.test('a member waits for its load balancer, and a smart client then finds it there', async (t) => {
    await expose({ type: 'Smart', discoveryServiceType: 'LoadBalancer', memberAccess: 'LoadBalancer' });
    const waiting = ({ status }) => status.message?.includes('hz-1: the load balancer of Service hz-1 has no address');
    await lab.until(parent, 'a member to wait', waiting, SLOW);
    // The lab has no cloud, so the test hands out the addresses. kube-proxy serves them.
    for (const [index, name] of ['hz', 'hz-0', 'hz-1'].entries()) {
      const status = { loadBalancer: { ingress: [{ ip: `192.0.2.${10 + index}` }] } };
      await lab.api.patch({ ...SERVICE, metadata: { namespace, name } }, { status }, '/status');
    }
    const members = ['192.0.2.11:5701', '192.0.2.12:5701'];
    t.equal((await untilExposed()).status.externalAddresses, ['192.0.2.10:5701', ...members].join());
    t.has(await visit('192.0.2.10:5701', true), { read: ENTRIES, members, connections: 2 });
  });

  await t.test('without the field only the headless Service is left, and the data has outlasted it all', async (t) => {
    await expose(null);
    t.equal((await untilMembers(2)).status.externalAddresses, undefined);
    const { writes } = await lab.writesWhileSettled(parent, 2);
    t.strictSame([await services(), writes], [['hz headless'], []]);
    t.equal(await withClient(async (client) => (await client.getMap('before')).size()), ENTRIES);
  });
});
