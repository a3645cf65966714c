// A history is plain data made from a seed: where it starts, and its steps. It can be played, and shrunk.
import { COMMON_ACTIONS } from './actions.js';
import { Dice } from './dice.js';
import { settle } from './settling.js';
import { World } from './world.js';

const STEPS = { least: 15, most: 60 };
const SECONDS_A_STEP = 0.5;

const actionsOf = (system) => ({ ...COMMON_ACTIONS, ...system.actions });

export function historyOf(system, seed) {
  const dice = new Dice(new Dice(seed).seed());
  // Each history favours some actions and lacks others, which reaches further than an even mix.
  const emphasis = (name) => (name === 'sync' || name === 'controllers' ? 1 : dice.pick([0, 1, 1, 3]));
  const weights = Object.fromEntries(
    Object.entries(actionsOf(system)).map(([name, { weight }]) => [name, weight * emphasis(name)]),
  );
  const { least, most } = system.steps ?? STEPS;
  const step = () => ({ action: dice.weighted(weights), seed: dice.seed() });
  const steps = Array.from({ length: dice.between(least, most) }, step);
  return { setup: dice.pick(system.setups), isRunning: dice.chance(0.85), steps };
}

/** By setup: the world once it runs. Copying that spares each history the same first syncs. */
const running = new Map();

async function created(system, setup) {
  const world = new World(system);
  await system.create(world, setup);
  return world;
}

async function startOf(system, { setup, isRunning }) {
  if (!isRunning) return created(system, setup);
  if (!running.has(setup)) {
    const world = await created(system, setup);
    await settle(world);
    await system.warmUp?.(world, setup);
    running.set(setup, world);
  }
  const from = running.get(setup);
  return Object.assign(new World(system, from), { violation: from.violation });
}

async function playSteps(world, steps) {
  const actions = actionsOf(world.system);
  for (const { action, seed } of steps) {
    if (world.violation) return;
    world.trace?.push(`${world.steps + 1}. ${action}`);
    world.metacontroller.catchUp(++world.steps);
    await actions[action].run(world, new Dice(seed));
    await world.pass(SECONDS_A_STEP);
  }
  if (world.violation) return;
  world.trace?.push('faults stop');
  await settle(world);
}

/** Returns the world as the history left it. */
export async function play(system, history, { isTraced = false } = {}) {
  const world = await startOf(system, history);
  if (isTraced) world.trace = [`${history.isRunning ? 'running' : 'just created'}: ${JSON.stringify(history.setup)}`];
  await playSteps(world, history.steps).catch((error) => world.fail('the model itself works', error.stack));
  return world;
}

/** Leaves out ever shorter runs of steps, for as long as the same invariant still breaks. */
export async function shrink(system, history, invariant) {
  let { steps } = history;
  for (let length = steps.length; length >= 1;) {
    const before = steps.length;
    for (let start = steps.length - length; start >= 0; start -= length) {
      const fewer = steps.toSpliced(start, length);
      const { violation } = await play(system, { ...history, steps: fewer });
      if (violation?.invariant === invariant) steps = fewer;
    }
    if (length > 1 || steps.length === before) length = Math.floor(length / 2);
  }
  return { ...history, steps };
}
