// Clusters that an earlier release created, taken over by another build while their clients write.
import { recoverAndJudge } from './recovery.js';

const SETUPS = {
  lone: { replicas: 1 },
  plain: { replicas: 2 },
  password: { replicas: 3, password: true },
  appendonly: { replicas: 2, directives: { appendonly: 'yes' } },
  sentinels: { replicas: 3, sentinels: 3 },
  'sentinels-and-password': { replicas: 3, sentinels: 3, password: true },
};

async function play(cluster, history) {
  const { lab, round } = history;
  const { starts, pods } = cluster.tenant;
  const before = new Map(starts);
  await round.resume(history, () => lab.plane.upgrade(lab.checkout));
  await cluster.expect('every pod is replaced', () => pods.every(({ isEnding }) => isEnding), 300);
  await recoverAndJudge(cluster);
  const others = [...starts].filter(([name, count]) => count !== before.get(name) + 1);
  history.assert(others.length === 0, `not restarted exactly once: ${others.map(([name]) => name).join(', ')}`);
}

export const UPGRADES = Object.entries(SETUPS).map(([name, setup]) => ({
  name: `upgrade-${name}`,
  setup,
  round: 'upgrade',
  play,
}));
