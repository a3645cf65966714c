// Promise 7 in cluster mode: once the faults have healed, every slot is served and the cluster settles.
import { lasting } from '../recovery.js';

const RESUME_SECONDS = 60;
/** It may still have to roll out and to move slots. */
const SETTLE_SECONDS = 420;
const QUIET_MS = 3000;

export async function recoverAndJudge(cluster) {
  if (cluster.live.spec.redis.replicas === 0) await cluster.reshape(cluster.setup.shards);
  cluster.note('step', 'every fault has healed');
  const status = () =>
    cluster.live.status.conditions.map(({ type, reason, message }) => `${type}: ${reason}: ${message}`).join('; ');
  const healedAt = Date.now();
  const wroteSince = (since) => cluster.clients.plain.times.at(-1) > since;
  const isServing = () => cluster.condition('Ready').status === 'True' && wroteSince(healedAt + 1000);
  const hasResumed = await cluster.until(isServing, RESUME_SECONDS);
  if (!hasResumed) cluster.broke(7, `not every slot was served in the ${RESUME_SECONDS} s after healing: ${status()}`);
  const isQuiet = lasting(() => cluster.isSettled && wroteSince(Date.now() - 2000), QUIET_MS);
  const hasSettled = hasResumed && (await cluster.until(isQuiet, SETTLE_SECONDS));
  if (hasResumed && !hasSettled) cluster.broke(7, `the cluster did not settle in ${SETTLE_SECONDS} s: ${status()}`);
  await cluster.stopClients();
  if (!hasSettled) return noteTables(cluster);
  await cluster.access.expectApplied();
  await cluster.sample();
  return cluster.checker.judgeEnd();
}

async function noteTables(cluster) {
  for (const server of cluster.servers)
    cluster.note('table', `${server.name} at ${server.ip}:\n${await server.call('CLUSTER', 'NODES').catch(String)}`);
}
