import { LAST_APPLIED } from '#dist/kit/kube/last-applied.js';
// A Hazelcast with its children and pods as plain objects, and an API server that serves just those.
import { stored, sync } from '../offline.js';
import { hazelcast, operatorOf } from './index.js';

const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => ({
  ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
});

/** One ready pod for each of `ips`. `structures` are what the Secret was rendered from. */
export async function runningWorld(ips, { spec, structures = [] } = {}) {
  const count = ips.length;
  const parent = stored(hazelcast({ clusterSize: count, ...spec }), { uid: 'uid-hz' });
  const { children } = await sync(operatorOf('Hazelcast'), parent, { related: structures });
  const [secret, service, statefulSet, budget] = children.map((child) =>
    stored(child, {
      uid: `uid-${child.kind}`,
      ...ownedBy(parent),
      annotations: { [LAST_APPLIED]: JSON.stringify(child) },
    }),
  );
  statefulSet.status = { observedGeneration: 1, replicas: count, updatedReplicas: count, readyReplicas: count };
  const pods = ips.map((podIP, index) => {
    const metadata = { name: `hz-${index}`, uid: `uid-pod-${index}`, labels: statefulSet.metadata.labels };
    const status = { phase: 'Running', podIP, conditions: [{ type: 'Ready', status: 'True' }] };
    return stored({ apiVersion: 'v1', kind: 'Pod', metadata, status }, ownedBy(statefulSet));
  });
  return {
    parent: { ...parent, status: { phase: 'Running' } },
    secret,
    service,
    statefulSet,
    ...(budget && { budget }),
    pods,
  };
}

export function objectsOf({ pods, ...single }) {
  return [...Object.values(single).filter(Boolean), ...pods];
}

/** Keeps the writes that it is asked for in `writes`. */
export function clusterOf(objects) {
  const writes = [];
  const record = (verb) => async (ref, change) => void writes.push({ verb, ...ref, change });
  const get = async ({ resource, name }) =>
    objects.find(({ kind, metadata }) => kind === resource.kind && metadata.name === name);
  return { writes, get, patch: record('patch'), delete: record('delete') };
}
