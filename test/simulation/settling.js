// After the last step: faults stop, and the world must come to rest where the specs say.
import { parentsOf } from './actions.js';
import { isTerminating, nameOf } from './api-server.js';
import { SETTLES } from './invariants.js';
import { runControllers } from './kubernetes.js';
import { annotate, PAUSED } from './user.js';

const MAX_ROUNDS = 300;
/** The silences that are sat out, in seconds. The last ones outlast every timeout of every kind. */
const SILENCES = [1, 10, 30, 30, 200, 700, 700];

function runUntilIdle(world) {
  for (let passes = 0, version; version !== world.api.version && passes < MAX_ROUNDS; passes++) {
    version = world.api.version;
    runControllers(world);
  }
}

function unmet(world) {
  const lingering = parentsOf(world).find(isTerminating);
  return lingering ? `${nameOf(lingering)} is still being deleted` : world.system.unmet(world);
}

export async function settle(world) {
  const { metacontroller, system } = world;
  metacontroller.catchUp();
  await metacontroller.finishCalls();
  await system.heal?.(world);
  for (const parent of parentsOf(world)) {
    if (parent.metadata.annotations?.[PAUSED]) annotate(world, parent, { [PAUSED]: null });
  }
  const silences = [...(system.silences ?? SILENCES)];
  for (let round = 0; round < MAX_ROUNDS && !world.violation; round++) {
    runUntilIdle(world);
    if ((await metacontroller.syncDue()) > 0) {
      await world.pass(0.1);
      continue;
    }
    const complaint = unmet(world);
    if (complaint === undefined) return;
    if (silences.length === 0) return world.fail(SETTLES, complaint);
    world.log(`${silences[0]} s pass, as ${complaint}`);
    await world.pass(silences.shift());
  }
  world.fail(SETTLES, `there are still writes after ${MAX_ROUNDS} rounds`);
}
