// What the model reads from the rendered children. The rest of the scripts is modelled by hand.
const cache = new WeakMap();

function read(files) {
  const [run, agent, config] = [files['run.sh'], files['agent.sh'], files['redis.conf']];
  return {
    bootsParked: /'replicaof \S+ 0'/.test(run),
    priority: Number(/'replica-priority (\d+)'/.exec(run)?.[1] ?? 100),
    maxLag: Number(/'min-replicas-max-lag (\d+)'/.exec(run)?.[1] ?? 10),
    signsInToMaster: run.includes("'masteruser "),
    letsAnyoneSteer: !run.includes('-slaveof -replicaof'),
    wantsLog: /^appendonly yes$/m.test(config),
    pingSeconds: Number(/^repl-ping-replica-period (\d+)$/m.exec(config)?.[1] ?? 10),
    startsBacklog: agent.includes('psync ? -1'),
    standsDownWhenBehind: agent.includes('stand_down "$named went on'),
    liveness: /^\s*redis:live\)(.*)$/m.exec(files['probe.sh'])?.[1],
  };
}

export function settingsOf(files, pod) {
  if (!cache.has(files)) cache.set(files, read(files));
  const [{ env, livenessProbe: probe, lifecycle }] = pod.spec.containers;
  return {
    ...cache.get(files),
    isFenced: env.some(({ name, value }) => name === 'STOP_WRITES_WHEN_ISOLATED' && value === 'true'),
    hasPreStop: lifecycle?.preStop !== undefined,
    graceSeconds: pod.spec.terminationGracePeriodSeconds,
    livenessSeconds: probe && probe.periodSeconds * probe.failureThreshold,
  };
}
