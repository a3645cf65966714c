import { readdirSync, readFileSync } from 'node:fs';
import { hasLabels } from '#dist/kit/kube/objects.js';
import { ignore } from './api.js';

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

/** From outside, because a container's first process is immune to SIGKILL and SIGSTOP from within. */
export function signalProgram(pod, program, signal) {
  const main = pod.status.containerStatuses.find(({ name }) => name === pod.spec.containers[0].name);
  const container = main.containerID.split('//')[1];
  const read = (pid, file) => {
    try {
      return readFileSync(`/proc/${pid}/${file}`, 'utf8');
    } catch {
      return '';
    }
  };
  // The kernel keeps 15 characters of a program's name.
  const pids = readdirSync('/proc').filter(
    (pid) => read(pid, 'cgroup').includes(container) && read(pid, 'comm') === `${program.slice(0, 15)}\n`,
  );
  if (pids.length === 0) throw new Error(`${pod.metadata.name} does not run ${program}`);
  for (const pid of pids) {
    try {
      process.kill(Number(pid), signal);
    } catch (error) {
      // A fork of the program ends with it.
      if (error.code !== 'ESRCH') throw error;
    }
  }
}

/** Reports a pod whose only container cannot start, for a reason such as ImagePullBackOff. */
export function markWaiting({ api }, pod, waiting, lastState) {
  const [{ name, image }] = pod.spec.containers;
  const containerStatuses = [
    { name, image, imageID: '', ready: false, restartCount: 0, state: { waiting }, lastState },
  ];
  return api.patch(pod, { status: { containerStatuses } }, '/status');
}
