// Starts, probes and stops pods. What runs in one is the system's own model.
import { isPodReady } from '#dist/kit/workload/pod-state.js';
import { isTerminating } from './api-server.js';

/** Stands for the grace period, which keeps a deleted pod in the API server. */
export const RUNNING = 'simulation/kubelet';

const stateOf = (pod) => pod.status?.containerStatuses[0].state;
export const isRunning = (pod) => stateOf(pod)?.running !== undefined;
export const imageOf = (pod) => pod.spec.containers[0].image;
export const isBadImage = (image) => image.endsWith('-bad');

/** Addresses are reused at once, as on a busy node. */
function freeAddress(world) {
  const taken = new Set(world.api.list('Pod').map(({ status }) => status?.podIP)).add(world.system.foreignIp?.(world));
  let host = 1;
  while (taken.has(`192.0.2.${host}`)) host++;
  return `192.0.2.${host}`;
}

function report(world, pod, state, isReady, isContainerReady = isReady) {
  const [before] = pod.status?.conditions ?? [];
  const ready = { type: 'Ready', status: isReady ? 'True' : 'False', lastTransitionTime: world.timestamp };
  const status = {
    phase: 'Running',
    podIP: pod.status?.podIP ?? freeAddress(world),
    conditions: [before?.status === ready.status ? before : ready],
    containerStatuses: [{ name: pod.spec.containers[0].name, state, ready: isContainerReady }],
  };
  return world.api.update({ ...pod, status }, 'kubernetes');
}

function startPod(world, pod) {
  const { system } = world;
  const reason = isBadImage(imageOf(pod)) ? 'ImagePullBackOff' : system.start?.(world, pod);
  const started = { running: { startedAt: world.timestamp } };
  report(world, pod, reason ? { waiting: { reason } } : started, !reason && system.isReady === undefined);
}

export function runPod(world, pod) {
  const { system, api } = world;
  if (system.isCutOff?.(world, pod)) {
    if (isPodReady(pod) && system.isMissed(world, pod)) report(world, pod, stateOf(pod), false, true);
  } else if (isTerminating(pod)) {
    if (system.shutDown?.(world, pod) !== 'not yet') api.removeFinalizer(pod, RUNNING, 'kubernetes');
  } else if (isRunning(pod)) {
    const isReady = system.isReady?.(world, pod) ?? true;
    if (isReady !== isPodReady(pod)) report(world, pod, stateOf(pod), isReady);
  } else {
    startPod(world, pod);
  }
}

/** The process dies. With `isRestartQuick`, it is back before any probe has noticed. */
export function crashPod(world, pod, isRestartQuick) {
  world.system.kill?.(world, pod);
  const reason = isRestartQuick ? world.system.start?.(world, pod) : 'CrashLoopBackOff';
  if (reason) report(world, pod, { waiting: { reason } }, false);
}
