import { hasLabels } from '#dist/kit/related.js';
import { ignore } from '../api.js';

const POD = { apiVersion: 'v1', kind: 'Pod' };

export async function podsWith({ api }, namespace, labels) {
  return (await api.list(POD, namespace)).filter((pod) => hasLabels(pod, labels) && !pod.metadata.deletionTimestamp);
}

/** Does a kubelet's part, which the lab lacks: reports the pods that exist now as running and ready. */
export async function markReady(lab, namespace, labels = {}) {
  const status = {
    phase: 'Running',
    conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: '2020-01-01T00:00:00Z' }],
  };
  for (const pod of await podsWith(lab, namespace, labels)) {
    if (pod.status.phase !== 'Running') await lab.api.patch(pod, { status }, '/status').catch(ignore(404));
  }
}
