// Writes and reads back entries with the stock client, and prints what it saw. Its argument is the task, as JSON.
import { once } from 'node:events';
import { connect } from 'node:net';
import { Client } from 'hazelcast-client';

const { address, smartRouting, properties, podIP, name, count } = JSON.parse(process.argv[2]);

const toPod = connect(5701, podIP);
const podRoute = await once(toPod, 'connect').then(
  () => 'open',
  ({ code }) => code,
);
toPod.destroy();

const client = await Client.newHazelcastClient({
  network: { clusterMembers: [address], smartRouting },
  connectionStrategy: { connectionRetry: { clusterConnectTimeoutMillis: 60_000 } },
  properties: { 'hazelcast.logging.level': 'OFF', ...properties },
});
const map = await client.getMap(name);
const keys = Array.from({ length: count }, (_, key) => key);
await Promise.all(keys.map((key) => map.set(key, `value ${key}`)));
const values = await Promise.all(keys.map((key) => map.get(key)));
const connections = client.getConnectionManager().getConnectionRegistry().getConnections();
console.log(
  JSON.stringify({
    podRoute,
    read: values.filter((value, key) => value === `value ${key}`).length,
    members: client
      .getCluster()
      .getMembers()
      .map((member) => member.address.toString())
      .sort(),
    connections: connections.length,
  }),
);
await client.shutdown();
