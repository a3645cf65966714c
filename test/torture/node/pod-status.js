// A pod's status, as a kubelet reports it.

const seconds = (date) => date.toISOString().replace(/\.\d+/, '');

function terminated({ exitCode, message, startedAt, finishedAt }) {
  const reason = exitCode === 0 ? 'Completed' : 'Error';
  return { terminated: { exitCode, reason, message, startedAt: seconds(startedAt), finishedAt: seconds(finishedAt) } };
}

function stateOf({ container, isBackingOff }) {
  if (container === undefined) return { waiting: { reason: 'ContainerCreating' } };
  if (container.isRunning) return { running: { startedAt: seconds(container.startedAt) } };
  return isBackingOff ? { waiting: { reason: 'CrashLoopBackOff' } } : terminated(container);
}

function phaseOf({ container, isEnding, runsOnce }) {
  if (container === undefined) return 'Pending';
  if (container.isRunning || !(isEnding || runsOnce)) return 'Running';
  return container.exitCode === 0 ? 'Succeeded' : 'Failed';
}

export function conditionsOf(isReady, since) {
  const lastTransitionTime = seconds(since);
  return ['Ready', 'ContainersReady'].map((type) => ({ type, status: isReady ? 'True' : 'False', lastTransitionTime }));
}

export function statusOf(pod) {
  const { ip, container, previous, isReady, readySince, restarts } = pod;
  const [{ name, image }] = pod.object.spec.containers;
  return {
    phase: phaseOf(pod),
    ...(ip && { podIP: ip, podIPs: [{ ip }] }),
    conditions: conditionsOf(isReady, readySince),
    containerStatuses: [
      {
        name,
        image,
        imageID: image,
        ready: isReady,
        started: container?.isRunning ?? false,
        restartCount: restarts,
        state: stateOf(pod),
        lastState: previous ? terminated(previous) : {},
      },
    ],
  };
}
