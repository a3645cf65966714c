// A Hazelcast whose members run as real pods, and clients for it.
import { join } from 'node:path';
import { Client } from 'hazelcast-client';
import { startLab } from '../lab/index.js';
import { podsWith } from '../lab/pods.js';
import { scratch } from '../paths.js';
import { mustRun } from '../processes.js';
import { loadHazelcastImage } from './image.js';
import { hazelcast, hazelcastKinds, structure } from './index.js';

export const SLOW = { seconds: 240, every: 1000 };

export const conditionOf = ({ status }, wanted) => status?.conditions?.find(({ type }) => type === wanted) ?? {};

export async function runHazelcast(t, node, spec) {
  const image = await loadHazelcastImage(node, scratch(t));
  const lab = await startLab(t, hazelcastKinds, { plane: node.plane });
  await lab.startDriver();
  const namespace = await lab.createNamespace({ 'pod-security.kubernetes.io/enforce': 'restricted' });
  const parent = await lab.api.create(hazelcast({ ...image, ...spec }, { namespace }));
  const pods = () => podsWith(lab, namespace, { 'app.kubernetes.io/instance': 'hz' });
  const logs = async (pod, ...flags) => (await lab.kubectl(['logs', '-n', namespace, pod, ...flags])).stdout;
  const untilSuccess = (object, alsoHolds = () => true) =>
    lab.until(object, 'Success', (live) => live.status?.state === 'Success' && alsoHolds(live), SLOW);
  return {
    ...{ lab, namespace, parent, pods, logs, untilSuccess },
    /** Returns the parent, once it runs as its present spec says. */
    untilMembers(count, alsoHolds = () => true) {
      const test = (live) => {
        const { metadata, status } = live;
        const isRunning = status?.observedGeneration === metadata.generation && status.phase === 'Running';
        return isRunning && status.clusterSize === count && alsoHolds(live);
      };
      return lab.until(parent, `${count} members`, test, SLOW).catch(async (error) => {
        throw new Error(`${error.message}\n${await logs('hz-0', '--tail=40')}`);
      });
    },
    async define(kind, definition, name = 'sample') {
      return untilSuccess(await lab.api.create(structure(kind, definition, { namespace, name })));
    },
    /** The client is in the pods' network. */
    async withClient(work) {
      const client = await Client.newHazelcastClient({
        network: { clusterMembers: (await pods()).map(({ status }) => status.podIP) },
        connectionStrategy: { connectionRetry: { clusterConnectTimeoutMillis: 60_000 } },
        properties: { 'hazelcast.logging.level': 'OFF' },
      });
      return work(client).finally(() => client.shutdown());
    },
  };
}

/** A machine on the nodes' own network. It has no route to pods or cluster IPs, and one to 192.0.2.0/24 by a node. */
const OUTSIDE = `
ip link add eth0 type veth peer name "out-$$" netns "$PPID"
nsenter -t "$PPID" --net ip link set "out-$$" master cni0 up
ip addr add "10.244.0.$HOST_NUMBER/24" dev eth0
ip link set eth0 up
ip route add 192.0.2.0/24 via 10.244.0.11
exec "$@"`;

/** Each run has its own address, which no node has in its ARP cache. */
let hostNumber = 200;

/** Runs outside-client.js there, on a lab with workers. */
export async function fromOutside(task) {
  const client = [process.execPath, join(import.meta.dirname, 'outside-client.js'), JSON.stringify(task)];
  const env = { HOST_NUMBER: String(hostNumber++) };
  return JSON.parse(await mustRun('unshare', ['--net', 'sh', '-ec', OUTSIDE, 'sh', ...client], { env }));
}
