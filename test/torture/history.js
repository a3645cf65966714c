// One run of a history: its clusters, its timeline and its verdict.
import { appendFileSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Cluster } from './cluster.js';
import { sizeOf } from './ledger.js';
import { ShardedCluster } from './sharded/cluster.js';

const PACE = { waits: true, everyMs: 170, timeoutMs: 2000 };

/** Ends a history whose failure has been recorded. */
class Ended extends Error {}

/**
 * A plan is `{ name, setup, play(cluster, history) }`, and may have the setup of a `bystander`, the clients' `pace`,
 * and the name of a `round` if it stops the control plane.
 */
export class History {
  failures = [];
  counts = { faults: {}, outcomes: {} };
  #hasEnded = false;
  #startedAt = Date.now();

  constructor(lab, plan, round) {
    Object.assign(this, { lab, plan, round, directory: join(lab.output, plan.name) });
    rmSync(this.directory, { recursive: true, force: true });
    mkdirSync(this.directory, { recursive: true });
  }

  note(source, text) {
    const line = `${new Date().toISOString().slice(11, 23)} ${source.padEnd(8)} ${text}\n`;
    if (!this.#hasEnded) appendFileSync(join(this.directory, 'timeline.txt'), line);
  }

  count(group, name) {
    this.counts[group][name] = (this.counts[group][name] ?? 0) + 1;
  }

  #record(kind, text) {
    if (this.failures.some((failure) => failure.kind === kind)) return;
    this.failures.push({ kind, text });
    this.note('FAILURE', `${kind}: ${text}`);
  }

  broke(promise, text) {
    this.#record(`promise ${promise}`, text);
  }

  fail(text) {
    this.#record('assertion', text);
    throw new Ended();
  }

  assert(isSo, text) {
    if (!isSo) this.fail(text);
  }

  crashed(error) {
    if (!(error instanceof Ended)) this.#record('runner error', error.stack);
  }

  async stopControlPlane(parts) {
    await this.round.meet(this, 'stop', () => this.lab.plane.stop(parts));
    for (const part of parts) this.count('faults', `stop ${part}`);
    this.cluster.isFaultFree = false;
  }

  startControlPlane() {
    return this.round.resume(this, () => this.lab.plane.start());
  }

  async run() {
    const { lab, plan } = this;
    const onNote = (text) => this.note('lab', text);
    for (const source of [lab.plane, lab.load]) source.on('note', onNote);
    const Kind = plan.setup.shards ? ShardedCluster : Cluster;
    this.cluster = new Kind(this, plan.setup);
    this.bystander = plan.bystander && new Kind(this, plan.bystander, { isBystander: true });
    const clusters = [this.cluster, this.bystander].filter(Boolean);
    let measured;
    try {
      await Promise.all(clusters.map((cluster) => cluster.create({ ...PACE, ...plan.pace })));
      await this.round?.begin(this);
      measured = await plan.play(this.cluster, this);
      await this.bystander?.recoverAndJudge();
    } catch (error) {
      this.crashed(error);
    }
    for (const source of [lab.plane, lab.load]) source.off('note', onNote);
    await Promise.all(clusters.map((cluster) => cluster.close().catch((error) => this.crashed(error))));
    return this.#result(measured);
  }

  #result(measured) {
    const { plan, failures, counts, directory } = this;
    const { acknowledged, confirmed, excused } = this.cluster.ledger;
    this.#hasEnded = true;
    if (failures.length === 0 && !this.lab.keepsLogs) rmSync(directory, { recursive: true });
    const writes = {
      acknowledged: sizeOf(acknowledged),
      confirmed: sizeOf(confirmed),
      excused: sizeOf(confirmed & excused),
    };
    return {
      plan,
      failures,
      counts,
      directory,
      writes,
      measured,
      seconds: Math.round((Date.now() - this.#startedAt) / 1000),
    };
  }
}
