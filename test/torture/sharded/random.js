// Draws a history of a sharded cluster from a seed.
import { Dice } from '../../simulation/dice.js';
import { drawAccessSteps, drawOutage, withSteps } from '../random.js';

const GENTLE = { reshape: 8, image: 1, directive: 1, delete: 7, switchover: 2 };
const ALL = {
  ...{ reshape: 6, image: 0.5, directive: 0.5, delete: 4, switchover: 1, 'force-delete': 3, kill: 7, freeze: 3 },
  ...{ 'lose-node': 2, 'lose-volume': 3, 'lose-data': 3, 'stale-volume': 2, 'fill-volume': 2 },
  ...{ 'reuse-ip': 1, 'swap-ips': 2, 'stale-dns': 1, 'kill-job': 1, cut: 7 },
};

const LINKS = [
  [['replica'], ['master']],
  [['master'], ['servers']],
  [['master'], ['servers', 'keelhook']],
  [['replica'], ['servers', 'keelhook', 'clients']],
  [['keelhook'], ['master']],
  [['keelhook'], ['replica']],
  [['clients'], ['master']],
  [['dns'], ['master', 'replica']],
];

const doubled = (weights) => Object.fromEntries(Object.entries(weights).map(([name, weight]) => [name, 2 * weight]));

function drawShape(dice, spec) {
  const other = (values, present) => dice.pick(values.filter((value) => value !== present));
  if (spec.shards === 0) return { shards: dice.pick([3, 3, 4]), factor: dice.pick([spec.factor, spec.factor, 1]) };
  const what = dice.weighted({ shards: 6, factor: 2, stop: 1 });
  if (what === 'factor') return { shards: spec.shards, factor: other([0, 1, 1, 2], spec.factor) };
  return { shards: what === 'stop' ? 0 : other([3, 3, 4, 4, 5], spec.shards), factor: spec.factor };
}

/** `spec` is the setup as the steps so far have edited it. `isMoving` if the last edit moves slots. */
function drawDetails(dice, action, spec, servers) {
  const inMove = spec.isMoving && dice.chance(0.7) ? { inMove: true } : undefined;
  const where = () => ({
    shard: inMove ? dice.pick(['source', 'target']) : dice.between(0, 4),
    pick: dice.between(0, 5),
    ...inMove,
  });
  const one = () => ({ target: dice.weighted({ master: 5, replica: 3 }), ...where() });
  const many = () => dice.pick([{ shard: 'all' }, { shard: 'masters' }, where(), where()]);
  const any = () => (dice.chance(0.25) ? { target: 'servers', ...many() } : one());
  const lasting = () => ({ seconds: dice.chance(0.3) ? dice.between(22, 32) : dice.between(3, 15) });
  const draws = {
    reshape() {
      const shape = drawShape(dice, spec);
      Object.assign(spec, { isMoving: shape.shards > 0 && shape.shards !== spec.shards }, shape);
      return shape;
    },
    image() {
      const later = spec.server === '7.0' && dice.chance(0.5) ? dice.pick(servers) : spec.server;
      return { server: (spec.server = later), busyBox: (spec.busyBox = !spec.busyBox) };
    },
    directive: () => ({ name: 'maxmemory-samples', value: dice.between(6, 60) }),
    switchover: () => ({ ...where(), target: 'replica' }),
    ...{ delete: any, 'force-delete': any, 'lose-volume': one, 'lose-data': one, 'swap-ips': one },
    kill: () => ({ ...any(), onlyServer: dice.chance(0.4) }),
    freeze: () => ({ ...one(), onlyServer: dice.chance(0.4), ...lasting() }),
    'lose-node': () => ({ ...one(), isFrozen: dice.chance(0.4), ...lasting() }),
    'stale-volume': () => ({ ...one(), seconds: dice.between(6, 15) }),
    'fill-volume': () => ({ ...one(), ...lasting() }),
    'reuse-ip': () => ({
      ...one(),
      isForced: dice.chance(0.5),
      isDnsStale: dice.chance(0.6),
      seconds: dice.between(10, 20),
    }),
    'stale-dns': lasting,
    'kill-job': () => ({ inMove: true }),
    cut() {
      const [these, those] = dice.pick(LINKS);
      return { these, those, ...where(), ...lasting() };
    },
  };
  return draws[action]();
}

function drawSteps(dice, setup, weights, servers) {
  const spec = { ...setup };
  const steps = [];
  for (let at = 1, left = dice.between(4, 6); left > 0; left--, at += dice.pick([0, 1, 3, 5, 8])) {
    const hasJob = spec.isMoving && /^7/.test(spec.server);
    const action =
      spec.shards === 0
        ? 'reshape'
        : dice.weighted(doubled({ ...weights, 'kill-job': hasJob && weights['kill-job'] ? 8 : 0 }));
    steps.push({ at, action, ...drawDetails(dice, action, spec, servers) });
  }
  return steps;
}

export function drawShardedHistory(seed, servers) {
  const dice = new Dice(seed);
  const setup = {
    server: servers[seed % servers.length],
    shards: dice.pick([3, 3, 3, 4]),
    factor: Number(dice.weighted({ 0: 1, 1: 8, 2: 1 })),
    ...{ busyBox: dice.chance(0.4), password: dice.chance(0.4), tls: dice.chance(0.2) },
    directives: dice.chance(0.6) ? { 'cluster-node-timeout': 5000 } : {},
  };
  const isGentle = dice.chance(0.25);
  const outages = !isGentle && dice.chance(0.2) ? [drawOutage(seed)] : [];
  const others = drawSteps(dice, setup, isGentle ? GENTLE : ALL, servers);
  const edits = dice.chance(0.35) ? drawAccessSteps(dice, setup, others.at(-1).at + 5) : [];
  const steps = [...others, ...edits, ...outages].sort((a, b) => a.at - b.at);
  return withSteps(
    { name: `seed-${seed}`, seed, setup },
    steps.map((step, index) => ({ ...step, index })),
  );
}
