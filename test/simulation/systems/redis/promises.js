// The promises of docs/kinds/redis.md, judged by what really happened to each write.
import { countOf, holdings, surviving } from './ledger.js';

export const KEEPS_ACKNOWLEDGED = 'edits and graceful deletions lose no acknowledged write';
export const KEEPS_CONFIRMED = 'no confirmed write is lost while a copy survives';
export const OVERWRITES_ONLY_TAILS = "only a deposed master's unconfirmed tail is overwritten";
export const REPORTS_TAILS = 'a discarded tail brings an Event';
export const SKIPS_LAGGARDS = 'a replica that is known to be behind is not promoted';
export const KEEPS_APART = "no cluster copies or steers another's data";
export const SPARES_LAST_COPY = 'no probe or hook kills the only copy';
export const TELLS_OF_FAILURES = 'the status says so when writes or saves fail';
export const RESUMES = 'writes resume within 60 s of the last fault';
export const WAITS_FOR_A_REASON = 'Keelhook waits for the user only if histories have diverged';

/** For a master that takes a write, and for the one that a history ends with. */
export function checkMaster(world, { name, data }) {
  const { ledger, isHarmed, force } = world.state;
  if (force?.hasRival) return;
  const lacking = ~data.writes & ~ledger.waived;
  const fail = (promise, writes) => world.fail(promise, `${name} is a master, and lacks ${countOf(writes)} of them`);
  if (!isHarmed && ledger.acknowledged & lacking) fail(KEEPS_ACKNOWLEDGED, ledger.acknowledged & lacking);
  if (ledger.confirmed & lacking) fail(KEEPS_CONFIRMED, ledger.confirmed & lacking);
}

export function checkPromotion(world, { name, data }, by) {
  const { ledger, force } = world.state;
  const missed = (ledger.missed.get(name) ?? 0n) & ~data.writes & ~ledger.waived;
  if (missed && force?.pod !== name) {
    world.fail(SKIPS_LAGGARDS, `${by} promoted ${name}, which lacks ${countOf(missed)} writes that survive`);
  }
}

/** The master that was promoted last, and that most sentinels name, is not a deposed one. */
export function checkDemotion(world, server, master) {
  const { sentinels, ledger, force } = world.state;
  if (master === undefined || master.term > server.term || force !== undefined) return;
  const naming = [...sentinels.values()].filter(({ watch }) => watch?.master.name === server.name);
  const own = server.data.writes & ~master.data.writes & ~ledger.waived;
  if (own && 2 * naming.length > sentinels.size) {
    world.fail(OVERWRITES_ONLY_TAILS, `${server.name}, the newer master, is to drop ${countOf(own)} writes`);
  }
}

export function checkOverwrite(world, replica, source) {
  const { ledger, neighbour } = world.state;
  if (source === neighbour) return world.fail(KEEPS_APART, `${replica.name} copied the neighbour`);
  const lost = replica.data.writes & ~source.data.writes & ~ledger.waived;
  if (!lost) return undefined;
  const detail = `${replica.name} copied ${source.name}, and lost ${countOf(lost)} writes`;
  if (lost & ledger.confirmed) return world.fail(KEEPS_CONFIRMED, detail);
  if (lost & ledger.foreign) return world.fail(OVERWRITES_ONLY_TAILS, detail);
  world.note('an unconfirmed tail is discarded');
  world.log(detail);
  ledger.discarded |= lost;
  // A log that brings the same tail back needs no second Event.
  const before = ledger.discardedBy.get(replica.name) ?? 0n;
  ledger.discardedBy.set(replica.name, before | lost);
  if (lost & ~before && !ledger.reported.has(replica.name)) ledger.unreported.add(replica.name);
  return undefined;
}

/** After a kill that a probe or an effect of ours brought about. */
export function checkKill(world, { name, data }, cause) {
  const lost = data.writes & ~surviving(world.state) & ~world.state.ledger.waived;
  if (lost) world.fail(SPARES_LAST_COPY, `${cause} killed ${name}, and with it ${countOf(lost)} writes`);
}

/** Two holders each have a write that the other lacks. */
export function haveDiverged(state) {
  const all = holdings(state);
  return all.some((one) => all.some((other) => one & ~other && other & ~one));
}
