// What must hold at every write, for every kind. A system's model says what counts as data and as clean-up.
import { isTerminating, nameOf } from './api-server.js';
import { Call } from './call.js';
import { CLAIM } from './kubernetes.js';
import { hasFinalizer } from './metacontroller.js';
import { PAUSED } from './user.js';

export const KEEPS_DATA = 'nothing that holds data is removed unless the spec asks for it';
export const FINALIZES_LAST = 'no finalizer goes before its clean-up';
export const SETTLES = 'the state settles once faults stop';

const HOLDERS_OF_DATA = ['StatefulSet', 'Deployment', 'Pod', CLAIM];

function checkRemoval(world, { before, by }) {
  // Kubernetes removes pods and workloads only on a user's or a hook's word, but a claim also by a policy.
  const isOurs = by instanceof Call || (by === 'kubernetes' && before.kind === CLAIM);
  if (!isOurs || !HOLDERS_OF_DATA.includes(before.kind)) return;
  if (!world.system.mayRemove?.(world, before, by)) world.fail(KEEPS_DATA, `${by} deleted ${nameOf(before)}`);
}

function checkShrinking(world, { before, after, by }) {
  if (!HOLDERS_OF_DATA.includes(after.kind) || !(after.spec?.replicas < before.spec?.replicas)) return;
  const least = world.system.leastReplicas(world, after, by);
  if (after.spec.replicas >= least) return world.note('a workload shrinks');
  world.fail(KEEPS_DATA, `${by} took ${nameOf(after)} to ${after.spec.replicas} pods, where ${least} must stay`);
}

function checkFinalizer(world, { before, after, by }) {
  if (!hasFinalizer(before) || hasFinalizer(after)) return;
  const left = isTerminating(before) ? world.system.cleanUpLeft(world, before, by) : 'it is not being deleted';
  if (left) world.fail(FINALIZES_LAST, `${nameOf(before)} lost its finalizer, but ${left}`);
  else world.note(`a ${before.kind} is finalized`);
}

function checkPause(world, { before, after, by }) {
  if (by.parent.metadata.annotations?.[PAUSED] !== 'true' || after.metadata.uid === by.parent.metadata.uid) return;
  if (before.spec !== after.spec || isTerminating(after)) {
    world.fail('a paused parent changes nothing', `${by} changed ${nameOf(after)}`);
  }
}

export function checkWrite(world, write) {
  if (write.isDeletion) checkRemoval(world, write);
  if (write.before !== undefined && write.by instanceof Call) {
    for (const check of [checkShrinking, checkFinalizer, checkPause]) check(world, write);
  }
  world.system.written?.(world, write);
}
