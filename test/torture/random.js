// Draws a history from a seed: a setup, and steps at fixed times, so that leaving one out does not move the others.
import { Dice } from '../simulation/dice.js';
import { SHOP } from './access.js';
import { takeStep, TLS_MODES } from './steps.js';

/** Stopping the control plane hits every cluster, so the seeds of one block that do it share the same window. */
const BLOCK = 60;

const GENTLE = { replicas: 8, sentinels: 2, image: 1, directive: 2, delete: 5 };
const ALL = {
  ...{ replicas: 5, sentinels: 1, image: 1, directive: 2, delete: 5, 'force-delete': 2, kill: 6, freeze: 3 },
  ...{ 'lose-node': 2, 'lose-volume': 2, 'stale-volume': 2, 'fill-volume': 3, 'load-slowly': 2 },
  ...{ 'reuse-ip': 2, 'stale-dns': 1, cut: 10 },
};

const LINKS = [
  [['replica'], ['master']],
  [['replica'], ['master']],
  [['master'], ['servers', 'sentinels']],
  [['master'], ['servers', 'sentinels', 'keelhook']],
  [['master'], ['servers', 'sentinels', 'keelhook', 'dns']],
  [['replica'], ['servers', 'sentinels', 'keelhook', 'clients']],
  [['keelhook'], ['master']],
  [['keelhook'], ['replica']],
  [['clients'], ['master', 'sentinel']],
  [['dns'], ['replica', 'sentinel']],
];
const SENTINEL_LINKS = [
  [['keelhook'], ['sentinels']],
  [['master'], ['sentinels']],
  [['sentinels'], ['sentinels']],
  [['sentinel'], ['servers', 'sentinels']],
  [
    ['master', 'sentinel'],
    ['servers', 'sentinels'],
  ],
];

function drawSetup(dice, server) {
  const replicas = Number(dice.weighted({ 1: 1, 2: 3, 3: 3 }));
  return {
    server,
    busyBox: dice.chance(0.4),
    replicas,
    sentinels: replicas > 1 && dice.chance(0.5) ? 3 : 0,
    password: dice.chance(0.4),
    directives: { ...(dice.chance(0.3) && { appendonly: 'yes' }), ...(dice.chance(0.3) && { save: '10 1' }) },
  };
}

/** `spec` is the setup as the steps so far have edited it, so that each edit changes something. */
function drawDetails(dice, action, spec, servers) {
  const aim = (weights) => ({ target: dice.weighted(weights), pick: dice.between(0, 5) });
  const anyPod = () => aim({ master: 5, replica: 3, sentinel: spec.sentinels > 0 ? 2 : 0 });
  const anyPods = () => (dice.chance(0.15) ? { target: 'servers' } : anyPod());
  const server = () => aim({ master: 1, replica: 1 });
  const lasting = () => ({ seconds: dice.chance(0.4) ? dice.between(30, 42) : dice.between(4, 20) });
  const draws = {
    replicas: () => ({
      count: (spec.replicas = dice.pick([0, 1, 2, 3, 3].filter((count) => count !== spec.replicas))),
    }),
    sentinels: () => ({ count: (spec.sentinels = 3 - spec.sentinels) }),
    image() {
      // No later build's snapshot can be read by an earlier one.
      const later = spec.server === '7.0' && dice.chance(0.5) ? dice.pick(servers) : spec.server;
      return { server: (spec.server = later), busyBox: (spec.busyBox = !spec.busyBox) };
    },
    directive() {
      if (dice.chance(0.25)) return { name: 'maxmemory-samples', value: dice.between(6, 60) };
      return { name: 'appendonly', value: (spec.appendonly = spec.appendonly === 'yes' ? 'no' : 'yes') };
    },
    delete: anyPods,
    'force-delete': anyPod,
    kill: () => ({ ...anyPods(), onlyServer: dice.chance(0.4) }),
    freeze: () => ({ ...anyPod(), onlyServer: dice.chance(0.4), ...lasting() }),
    'lose-node': () => ({ ...anyPod(), isFrozen: dice.chance(0.4), seconds: dice.between(15, 48) }),
    'lose-volume': server,
    'stale-volume': () => ({ ...server(), seconds: dice.between(6, 15) }),
    'fill-volume': () => ({ ...aim({ master: 2, replica: 1, servers: 2 }), ...lasting() }),
    'load-slowly': () => ({ ...server(), isEmpty: dice.chance(0.3), seconds: dice.between(8, 20) }),
    'reuse-ip': () => ({
      ...anyPod(),
      isForced: dice.chance(0.5),
      isDnsStale: dice.chance(0.6),
      seconds: dice.between(15, 28),
    }),
    'stale-dns': lasting,
    cut() {
      const [these, those] = dice.pick(spec.sentinels > 0 ? [...LINKS, ...SENTINEL_LINKS] : LINKS);
      return { these, those, pick: dice.between(0, 5), ...lasting() };
    },
  };
  return draws[action]();
}

export function drawOutage(seed) {
  const block = Math.floor(seed / BLOCK);
  const dice = new Dice(~block);
  const parts = [['keelhook', 'driver'], ['keelhook'], ['driver']][block % 3];
  return { at: dice.between(2, 15), action: 'stop', parts, seconds: dice.between(20, 40) };
}

function drawSteps(dice, setup, weights, servers) {
  const spec = { ...setup, ...setup.directives };
  const steps = [];
  let at = 1;
  for (let left = dice.between(5, 7); left > 0; left--) {
    // With no server, there would be nothing for a fault to hit.
    const action = spec.replicas === 0 ? 'replicas' : dice.weighted(weights);
    const step = { at, action, ...drawDetails(dice, action, spec, servers) };
    steps.push(step);
    // Some steps come together, and some just before a long fault heals, when it has done the most harm.
    const isLate = step.seconds >= 30 && at < 20 && dice.chance(0.5);
    at += isLate ? step.seconds - 3 : dice.pick([0, 1, 3, 5, 8, 12]);
  }
  return steps;
}

/** Edits of TLS, users, passwords and `redis.config`, which fall among the other steps. */
export function drawAccessSteps(dice, setup, lastAt) {
  let [mode, hasPassword] = [setup.tls ? 'only' : 'off', setup.password];
  const draws = {
    config: () => ({ value: dice.pick(['volatile-lru', 'volatile-ttl', null]) }),
    password() {
      const user = dice.pick(['default', 'default', SHOP]);
      hasPassword ||= user === 'default';
      return { user };
    },
    'no-password'() {
      hasPassword = false;
    },
    tls: () => ({ mode: (mode = dice.pick(Object.keys(TLS_MODES).filter((other) => other !== mode))) }),
    renew: () => ({ isNewAuthority: dice.chance(0.4) }),
  };
  const times = Array.from({ length: dice.between(0, 3) }, () => dice.between(1, lastAt)).sort((a, b) => a - b);
  return times.map((at) => {
    const weights = {
      config: 2,
      password: 3,
      'no-password': hasPassword ? 2 : 0,
      tls: 3,
      renew: mode === 'off' ? 0 : 4,
    };
    const action = dice.weighted(weights);
    return { at, action, ...draws[action]() };
  });
}

/** A history of these steps. */
export function withSteps(history, steps) {
  const reuses = steps.filter(({ action }) => action === 'reuse-ip');
  const hasSentinels = reuses.some(({ target, pick }) => target === 'sentinel' || pick === 0);
  const { server, shards } = history.setup;
  const replicated = { replicas: hasSentinels ? 2 : 1, sentinels: hasSentinels ? 3 : 0 };
  const bystander = { server, ...(shards ? { shards: 3, factor: 0 } : replicated) };
  const outage = steps.find(({ action }) => action === 'stop');
  return {
    ...history,
    steps,
    bystander: reuses.length > 0 ? bystander : undefined,
    round: outage && `${outage.parts} at ${outage.at} s for ${outage.seconds} s`,
    async play(cluster) {
      await Promise.all(steps.map((step) => takeStep(cluster, step)));
      await cluster.recoverAndJudge();
    },
  };
}

export function drawHistory(seed, servers) {
  const dice = new Dice(seed);
  const setup = drawSetup(dice, servers[seed % servers.length]);
  const isGentle = dice.chance(0.25);
  const outages = !isGentle && dice.chance(0.25) ? [drawOutage(seed)] : [];
  const others = drawSteps(dice, setup, isGentle ? GENTLE : ALL, servers);
  setup.tls = dice.chance(0.3);
  const edits = drawAccessSteps(dice, setup, others.at(-1).at + 5);
  const switchover = { at: dice.between(1, others.at(-1).at + 5), action: 'switchover', target: 'replica' };
  if (dice.chance(0.3)) edits.push({ ...switchover, pick: dice.between(0, 5) });
  const steps = [...others, ...edits, ...outages].sort((a, b) => a.at - b.at);
  return withSteps(
    { name: `seed-${seed}`, seed, setup },
    steps.map((step, index) => ({ ...step, index })),
  );
}
