// Promise 7: once the faults have healed, writes resume and the cluster settles. Then its data is judged.
import { sizeOf } from './ledger.js';

export const FORCE_MASTER = 'anywhy.github.io/force-master';
const RESUME_SECONDS = 60;
const SETTLE_SECONDS = 180;
/** A question that Keelhook withdraws sooner was not meant for the user. */
const QUESTION_MS = 10_000;
const QUIET_MS = 3000;
const MAX_DECISIONS = 3;

/** The condition by which Keelhook asks the user to choose a master. */
function questionOf(cluster) {
  const [ready, degraded] = [cluster.condition('Ready'), cluster.condition('Degraded')];
  if (ready.status === 'False' && ready.reason === 'AmbiguousHistory') return ready;
  return degraded.status === 'True' && degraded.reason === 'DataConflict' ? degraded : undefined;
}

/** A test that passes once `test` has held for `milliseconds`. */
export function lasting(test, milliseconds) {
  let since;
  return () => {
    since = test() ? (since ?? Date.now()) : undefined;
    return Date.now() - since >= milliseconds;
  };
}

function hasDiverged({ servers, master, hasAlteredVolumes }) {
  const exceeds = (a, b) => (a.holds & ~b.holds) !== 0n;
  return (
    hasAlteredVolumes || servers.some((a) => servers.some((b) => exceeds(a, b) && (b === master || exceeds(b, a))))
  );
}

/** Chooses as a user would. Returns whether the question was a fair one. */
async function decide(cluster, { reason, message }) {
  const { ledger } = cluster;
  await cluster.sample();
  if (!message.includes(FORCE_MASTER) || (cluster.isFaultFree && !cluster.hasAlteredVolumes) || !hasDiverged(cluster)) {
    cluster.broke(
      7,
      `${reason} waits for the user, but no histories have diverged or it does not say how to decide: ${message}`,
    );
    return false;
  }
  cluster.history.count('outcomes', `the user had to decide on ${reason}`);
  const worth = ({ holds }) => sizeOf(holds & ledger.confirmed);
  const [chosen] = cluster.servers.toSorted((a, b) => worth(b) - worth(a) || sizeOf(b.holds) - sizeOf(a.holds));
  // Only what another server still holds is given up by this choice; so is all that a rival takes until it applies.
  const giveUp = () => cluster.servers.forEach(({ holds }) => chosen.isMaster || ledger.abandon(holds & ~chosen.holds));
  for (const { holds } of cluster.servers) ledger.abandon(holds & ~chosen.holds);
  await cluster.forceMaster(chosen.name);
  const isAnswered = await cluster.until(() => {
    giveUp();
    return questionOf(cluster) === undefined && chosen.isMaster;
  }, RESUME_SECONDS);
  if (!isAnswered) cluster.broke(7, `${reason} did not end when ${FORCE_MASTER} named ${chosen.name}`);
  await cluster.forceMaster(null);
  return isAnswered;
}

/** Returns `true`, `false` after a broken promise, or the question that holds the cluster up. */
async function awaitRecovery(cluster) {
  const { plain } = cluster.clients;
  const isAsking = lasting(() => questionOf(cluster), QUESTION_MS);
  const status = () =>
    JSON.stringify(cluster.live.status.conditions.map(({ type, status, reason }) => `${type}=${status} ${reason}`));
  // A connection that is already open says nothing of where the Service leads.
  plain.reconnect();
  const healedAt = Date.now();
  await cluster.until(() => plain.wroteSince(healedAt) || isAsking(), RESUME_SECONDS);
  if (!plain.wroteSince(healedAt)) {
    if (questionOf(cluster)) return questionOf(cluster);
    cluster.broke(7, `no write through the Service succeeded in the ${RESUME_SECONDS} s after healing: ${status()}`);
    return false;
  }
  const isQuiet = lasting(() => cluster.isSettled && plain.wroteSince(Date.now() - 2000), QUIET_MS);
  if (await cluster.until(() => isQuiet() || isAsking(), SETTLE_SECONDS)) return questionOf(cluster) ?? true;
  cluster.broke(7, `the cluster did not settle in the ${SETTLE_SECONDS} s after writes resumed: ${status()}`);
  return false;
}

export async function recoverAndJudge(cluster) {
  if (cluster.live.spec.redis.replicas === 0) await cluster.edit({ redis: { replicas: cluster.setup.replicas } });
  cluster.note('step', 'every fault has healed');
  let outcome = await awaitRecovery(cluster);
  for (let decisions = 0; typeof outcome === 'object'; decisions++) {
    if (decisions === MAX_DECISIONS) cluster.broke(7, `${outcome.reason} came back after ${decisions} decisions`);
    outcome = decisions < MAX_DECISIONS && (await decide(cluster, outcome)) && (await awaitRecovery(cluster));
  }
  await cluster.stopClients();
  if (outcome) await cluster.settled();
  if (outcome) await cluster.access.expectApplied();
  await cluster.sample();
  if (cluster.master) await cluster.checker.judgeEnd(cluster.master);
}

/** A history that is written out. */
export const judged = (name, setup, play, more) => ({
  name,
  setup,
  ...more,
  async play(cluster, run) {
    await play(cluster, run);
    await cluster.recoverAndJudge();
  },
});
