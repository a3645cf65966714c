// Measures the longest time between two acknowledged writes, for each event and each kind of client.
import * as faults from './faults.js';
import { expectWritesElsewhere, moveMasterUp, scaleTo, splitVote, startSlowSync, wait } from './moves.js';
import { imageOf } from './node/images.js';
import { recoverAndJudge } from './recovery.js';

/** The timeout bounds how late a client notices that a silent master has been replaced. */
const PACE = { waits: false, everyMs: 25, timeoutMs: 1000 };
const PATIENCE_SECONDS = 200;

const writersOf = ({ clients, setup }) => [clients.plain, ...(setup.sentinels > 0 ? [clients.sentinel] : [])];

/** An event that lasts until every client writes to another server. */
const replacingMaster = (harm) => async (cluster) => {
  const { master } = cluster;
  const heal = await harm(cluster, master);
  for (const client of writersOf(cluster)) await expectWritesElsewhere(cluster, client, master, PATIENCE_SECONDS);
  await wait(5);
  return heal;
};

/** `prepare` is not measured. `happen` may return the function that heals it. */
const EVENTS = {
  upgrade: {
    async happen(cluster) {
      const { pods } = cluster.tenant;
      await cluster.edit({ redis: { image: imageOf(cluster.setup.server, true) } });
      await cluster.expect('every pod is replaced', () => pods.every(({ isEnding }) => isEnding), PATIENCE_SECONDS);
      await cluster.settled();
    },
  },
  'scale-in': {
    prepare: moveMasterUp,
    happen: replacingMaster((cluster) => scaleTo(cluster, 2)),
  },
  'master-deleted': { happen: replacingMaster(faults.deletePod) },
  'master-deleted-while-a-replica-loads': {
    prepare: (cluster) => startSlowSync(cluster, 30),
    happen: replacingMaster(faults.deletePod),
  },
  'master-killed': { happen: replacingMaster(faults.kill) },
  'master-frozen': { happen: replacingMaster(faults.freeze) },
  'node-lost': { happen: replacingMaster(faults.loseNode) },
  'split-vote': { needsSentinels: true, happen: replacingMaster(splitVote) },
  'split-vote-with-keelhook-down': {
    needsSentinels: true,
    round: 'keelhook down',
    // The Service cannot move meanwhile.
    clients: ['sentinel'],
    prepare: (cluster) => cluster.history.stopControlPlane(['keelhook']),
    async happen(cluster) {
      const { master } = cluster;
      const heal = await splitVote(cluster);
      await expectWritesElsewhere(cluster, cluster.clients.sentinel, master, PATIENCE_SECONDS);
      await cluster.history.startControlPlane();
      return heal;
    },
  },
  'only-replica-dead': {
    replicas: 2,
    async happen(cluster) {
      const heal = await faults.killForGood(cluster, cluster.replicas[0]);
      await wait(40);
      return heal;
    },
  },
};

function planOf(event, sentinels) {
  const {
    prepare,
    happen,
    round,
    replicas = 3,
    clients = sentinels > 0 ? ['plain', 'sentinel'] : ['plain'],
  } = EVENTS[event];
  return {
    name: `${event}-${sentinels > 0 ? 'with' : 'without'}-sentinels`,
    event,
    setup: { replicas, sentinels },
    pace: PACE,
    round,
    async play(cluster) {
      await prepare?.(cluster);
      // Sentinels learn of replicas every 10 s.
      if (sentinels > 0) await wait(11);
      const start = Date.now();
      const heal = await happen(cluster);
      const measured = Object.fromEntries(clients.map((name) => [name, cluster.clients[name].longestPause(start)]));
      await heal?.();
      await recoverAndJudge(cluster);
      return measured;
    },
  };
}

export const PAUSES = Object.entries(EVENTS).flatMap(([event, { needsSentinels }]) =>
  (needsSentinels ? [3] : [0, 3]).map((sentinels) => planOf(event, sentinels)),
);

export function tableOf(results) {
  const columns = {
    'Service, no sentinels': [0, 'plain'],
    'Service, 3 sentinels': [3, 'plain'],
    'Sentinel-aware': [3, 'sentinel'],
  };
  const cellOf = (event, [sentinels, client]) => {
    const result = results.find(({ plan }) => plan.event === event && plan.setup.sentinels === sentinels);
    if (result && !result.measured) return 'failed';
    return result?.measured[client] === undefined ? '' : `${result.measured[client].toFixed(1)} s`;
  };
  const events = [...new Set(results.map(({ plan }) => plan.event))];
  const rows = [
    ['Event', ...Object.keys(columns)],
    ...events.map((event) => [
      event.replaceAll('-', ' '),
      ...Object.values(columns).map((column) => cellOf(event, column)),
    ]),
  ];
  const widths = rows[0].map((_title, index) => Math.max(...rows.map((row) => row[index].length)));
  rows.splice(
    1,
    0,
    widths.map((width) => '-'.repeat(width)),
  );
  return rows.map((row) => `| ${row.map((cell, index) => cell.padEnd(widths[index])).join(' | ')} |`).join('\n');
}
