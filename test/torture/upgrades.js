// Clusters that an earlier release created, taken over by another build while their clients write.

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
  await cluster.recoverAndJudge();
  const others = [...starts].filter(([name, count]) => count !== before.get(name) + 1);
  history.assert(others.length === 0, `not restarted exactly once: ${others.map(([name]) => name).join(', ')}`);
}

const SHARDED_SETUPS = Object.fromEntries(
  ['7.0', '8.8', 'valkey'].map((server) => [`shards-${server}`, { shards: 3, factor: 1, server }]),
);

const plansOf = (setups) =>
  Object.entries(setups).map(([name, setup]) => ({ name: `upgrade-${name}`, setup, round: 'upgrade', play }));

export const UPGRADES = plansOf(SETUPS);
export const SHARDED_UPGRADES = plansOf(SHARDED_SETUPS);
