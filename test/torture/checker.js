// Holds a cluster to promises 1 to 6 by what its clients were told, its servers answer and its volumes contain.
import { setTimeout as sleep } from 'node:timers/promises';
import { INDEX_PREFIX, numbersIn, sizeOf, union } from './ledger.js';

/** How long Keelhook has to notice a lagging replica, refused writes, failing saves or a full volume. */
const NOTICE_MS = 25_000;
const STORAGE_REASONS = ['SavesFailing', 'VolumeFull'];
/** `Degraded` has room for one reason, and these are graver. */
const GRAVER_REASONS = ['SplitBrain', 'DataConflict'];

const inMemory = (server) => (server.isLoading ? 0n : server.holds);

export class Checker {
  /** Unconfirmed tails that were overwritten. */
  #discards = [];
  #discarded = 0n;
  #since = new Map();
  #pending = new Set();

  constructor(cluster) {
    Object.assign(this, { cluster, ledger: cluster.ledger });
  }

  #track(promise) {
    const tracked = promise
      .catch((error) => this.cluster.history.crashed(error))
      .then(() => this.#pending.delete(tracked));
    this.#pending.add(tracked);
  }

  /** Resolves once all that has happened so far is judged. */
  async idle() {
    await Promise.all(this.#pending);
  }

  /** What a cluster can still draw on. A volume that was left behind by scaling in is out of Keelhook's sight. */
  #survivors() {
    const { cluster } = this;
    const servers = cluster.servers.filter(({ name }) => cluster.isInUse(name));
    const claims = [...cluster.tenant.claims].filter(([name]) => cluster.isInUse(name));
    return union([...servers.map(inMemory), ...claims.map(([, claim]) => cluster.onVolume(claim))]);
  }

  /** Only writes that `destroyed` held until this very fault are excused, so an earlier loss is not. */
  excuse(destroyed, what) {
    const gone = destroyed & ~this.#survivors() & ~this.ledger.excused;
    this.ledger.excused |= gone;
    const acknowledged = gone & this.ledger.acknowledged;
    if (acknowledged)
      this.cluster.note('checker', `${what} took the last copy of ${this.ledger.describe(acknowledged)}`);
  }

  onExit(server) {
    this.#track(this.#judgeExit(server));
  }

  async #judgeExit(server) {
    const { cluster, ledger } = this;
    const { cause = { text: 'itself' } } = server.container;
    // Replies and replicated writes may still be on their way.
    await sleep(100);
    await cluster.sample();
    if (cluster.isClosed) return;
    if (cause.isFault || (cause.isByUser && server.couldNotSave))
      return this.excuse(inMemory(server), `the end of ${server.name}`);
    const volumes = [...cluster.tenant.claims.values()].map((claim) => cluster.onVolume(claim));
    const elsewhere = union([...cluster.servers.map(inMemory), ...volumes]);
    const gone = inMemory(server) & ledger.acknowledged & ~elsewhere & ~ledger.abandoned & ~this.#discarded;
    if (gone)
      cluster.broke(5, `${server.name} was ended by ${cause.text} with the only copy of ${ledger.describe(gone)}`);
  }

  onSample(server, before, indexes) {
    const { cluster, ledger } = this;
    const state = server.describe();
    if (state !== server.lastState) {
      cluster.note(
        'server',
        `${server.name}: ${state}; offset ${server.info.master_repl_offset}, ${sizeOf(server.holds)} writes`,
      );
      server.lastState = state;
    }
    const foreign = indexes.find((index) => index !== ledger.index);
    if (foreign) cluster.broke(4, `${server.name} holds the keys of ${foreign.slice(INDEX_PREFIX.length)}`);
    if (this.#isForeign(server.info.master_host, server.isReplicating))
      cluster.broke(4, `${server.name} follows ${server.info.master_host}, of another cluster`);
    const dropped = before.holds & ~server.holds & ledger.acknowledged;
    // A server may also start with less than its volume has in all. That is for promise 2 to judge.
    if (dropped && (before.hasBeenRead || server.isReplicating))
      this.#track(this.#judgeOverwrite(server, dropped, before));
    if (server.isMaster && before.info.role !== 'master' && !server.hasGivenUpFailover()) this.#judgePromotion(server);
  }

  #isForeign(host = '', isConnected = true) {
    const { namespace, lab, tenant } = this.cluster;
    const named = /\.([^.]+)\.svc\b/.exec(host)?.[1];
    if (named) return named !== namespace;
    return isConnected && (lab.node.network.owners.get(host)?.tenant ?? tenant) !== tenant;
  }

  async #judgeOverwrite(server, dropped, before) {
    const { cluster, ledger } = this;
    await cluster.sample();
    const masters = cluster.servers.filter((other) => other.isMaster);
    const lost = dropped & ~union(masters.map(({ holds }) => holds)) & ~ledger.abandoned;
    if (!lost || cluster.isClosed) return;
    const text = `${server.name} was overwritten while it held ${ledger.describe(lost)} that no master has`;
    if (lost & ledger.confirmed) return cluster.broke(3, text);
    cluster.note('checker', text);
    const isNews = (lost & ~this.#discarded) !== 0n;
    this.#discarded |= lost;
    if (!isNews) return;
    // Keelhook cannot report what Sentinel or a pod's own script did before it could look.
    const isKnown = before.hasBeenRead && (server.wasRedirectedByKeelhook() || server.wasSeenDeposed);
    this.#discards.push({ at: Date.now(), text, isKnown });
  }

  #judgePromotion(server) {
    const { ledger, cluster } = this;
    const lacking = ledger.acknowledged & ~server.holds & ~ledger.excused & ~this.#discarded;
    const missing = lacking && lacking & this.#survivors();
    const watched = numbersIn(missing)
      .map((number) => ledger.writes[number])
      .filter(({ isWatched }) => isWatched);
    const seconds = new Set(watched.map(({ at }) => Math.floor(at / 1000))).size;
    if (seconds * 1000 > NOTICE_MS)
      cluster.broke(
        3,
        `${server.name} was promoted ${seconds} s behind, without ${ledger.describe(missing)} that still exist`,
      );
  }

  /** Whether `isSo` has held at every call for `milliseconds`. */
  #hasLasted(key, isSo, milliseconds = NOTICE_MS) {
    if (!isSo) this.#since.delete(key);
    else if (!this.#since.has(key)) this.#since.set(key, Date.now());
    return isSo && Date.now() - this.#since.get(key) > milliseconds;
  }

  /** Called every second. */
  tick() {
    const { cluster } = this;
    const { refusedBy } = cluster.clients.plain ?? {};
    if (this.#hasLasted('refusals', refusedBy?.isWatched) && cluster.condition('Ready').status === 'True')
      cluster.broke(6, `${refusedBy.name} has refused writes for ${NOTICE_MS / 1000} s, and Ready is True`);
    for (const server of cluster.servers) this.#checkServer(server);
    for (const sentinel of cluster.sentinels) this.#checkSentinel(sentinel);
  }

  #checkServer(server) {
    const { cluster } = this;
    const { pod, container, name } = server;
    pod.claim.topUp();
    const { isFull } = pod.claim;
    if (container.cause && isFull) server.couldNotSave = true;
    const isVisible = server.isWatched && Date.now() - server.answeredAt < 3000 && !pod.isEnding;
    const hasRival = server.isMaster && cluster.servers.some((other) => other !== server && other.isMaster);
    if (this.#hasLasted(`deposed ${container.log}`, isVisible && hasRival, 15_000)) server.wasSeenDeposed = true;
    if (!this.#hasLasted(`storage ${container.log}`, isVisible && (isFull || server.areSavesFailing))) return;
    const { status, reason } = cluster.condition('Degraded');
    if (status === 'True' && [...STORAGE_REASONS, ...GRAVER_REASONS].includes(reason)) return;
    const trouble = isFull ? 'a full volume' : 'failing saves';
    cluster.broke(6, `${name} has had ${trouble} for ${NOTICE_MS / 1000} s, and Degraded is ${status} (${reason})`);
  }

  async #checkSentinel(sentinel) {
    const { cluster } = this;
    if (sentinel.container.isFrozen) return;
    const address = await sentinel.call('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', cluster.name).catch(() => undefined);
    if (address === undefined || address?.[0] === sentinel.named) return;
    sentinel.named = address?.[0];
    cluster.note('sentinel', `${sentinel.name} names ${sentinel.named ?? 'no master'}`);
    if (this.#isForeign(sentinel.named))
      cluster.broke(4, `${sentinel.name} names ${sentinel.named}, of another cluster`);
  }

  /** The verdict on the keys that the master has in the end. */
  async judgeEnd(master) {
    const { cluster, ledger } = this;
    const keys = await master.call('KEYS', '*');
    const holds = ledger.fromText(keys.join(' '));
    await cluster.sample();
    await this.idle();
    const [promise, owed] = cluster.isFaultFree
      ? [cluster.isBystander ? 4 : 1, ledger.acknowledged]
      : [2, ledger.confirmed];
    const lost = owed & ~holds & ~(cluster.isFaultFree ? ledger.abandoned : ledger.excused);
    if (lost) cluster.broke(promise, `the master ${master.name} lacks ${ledger.describe(lost)} of ${sizeOf(owed)}`);
    const reports = cluster.events.filter(({ reason }) => reason === 'WritesDiscarded');
    for (const discard of this.#discards) {
      const isReported = reports.some(({ at }) => at > discard.at - 60_000);
      if (discard.isKnown && !isReported) cluster.broke(3, `there is no WritesDiscarded Event, though ${discard.text}`);
      else
        cluster.history.count(
          'outcomes',
          `a tail was discarded ${isReported ? 'with an Event' : 'unseen by Keelhook'}`,
        );
    }
  }
}
