// One hook call in flight. All of its reads and writes pass through here, which is where faults strike.
import { setImmediate as drained } from 'node:timers/promises';
import { runHook } from '#dist/hooks/pipeline.js';
import { KeelhookError } from '#dist/kit/base/errors.js';
import { nameOf, refusal } from './api-server.js';
import { edge } from './edges/current.js';

/** By what they strike, each with how often it is chosen. */
const FAULTS = {
  read: { none: 30, 'a read fails': 4, 'all further reads fail': 3, 'a call stalls before a read': 2 },
  write: {
    none: 10,
    'a call stalls before an effect': 4,
    'an effect fails': 3,
    'an effect loses its answer': 2,
    'a crash between effect and reply': 2,
  },
  reply: { none: 20, 'a reply is late': 2, 'a reply is lost': 1, 'a reply is applied in part': 3 },
};

export const faultsOf = (access) => Object.keys(FAULTS[access]).slice(1);

/** `at` counts a call's reads, or its writes, from 0. */
export function chooseFaults(dice) {
  const choose = (access, latest) => ({
    name: dice.weighted(FAULTS[access]),
    at: dice.chance(0.5) ? 0 : dice.between(0, latest),
  });
  return { read: choose('read', 9), write: choose('write', 2), reply: choose('reply', 0), dice };
}

export class Call {
  /** Nobody waits for the reply any more. */
  isAbandoned = false;
  signal = new AbortController().signal;
  #passed = { read: 0, write: 0 };
  #isBlind = false;
  #isDead = false;
  #stall;
  #onStall;
  #answer;

  /** `sight` is what Metacontroller's caches showed: `{ operator, hook, parent, children, related, request }`. */
  constructor(world, sight, faults) {
    Object.assign(this, sight, { world, sight, faults, startedAt: world.now });
  }

  toString() {
    return `${this.hook} of ${nameOf(this.parent)}`;
  }

  /** Runs until the call stalls, and gives `undefined`, or until it ends with `{ reply }` or `{ error }`. */
  async proceed() {
    edge.call = this;
    const stalled = new Promise((resolve) => (this.#onStall = resolve));
    const stall = this.#stall;
    this.#stall = undefined;
    stall?.release();
    this.#answer ??= this.#run();
    const outcome = await Promise.race([this.#answer, stalled]);
    // Its other branches must come to rest before anything else happens.
    if (outcome === undefined) await drained();
    return outcome;
  }

  async #run() {
    const { operator, hook, request, world } = this;
    try {
      const now = new Date(world.now);
      const { reply, decision } = await runHook({
        operator,
        hook,
        request,
        now,
        cluster: this.#cluster(),
        standIns: world.system.standIns?.(this) ?? {},
        onBug: (part, error) => world.fail(`${part} has no bug`, error.stack),
      });
      world.log(decision);
      if (this.#isDead || this.strikes('a reply is lost')) return { error: refusal(503) };
      if (this.strikes('a reply is late')) await this.#halt();
      return { reply };
    } catch (error) {
      return { error };
    }
  }

  /** Whether this fault of the reply occurs. */
  strikes(name) {
    if (this.faults?.reply.name !== name) return false;
    this.world.note(name);
    return true;
  }

  #halt() {
    let release;
    const over = new Promise((resolve) => (release = resolve));
    this.#stall = { over, release };
    this.#onStall();
    return over;
  }

  #faultAt(access) {
    const { name = 'none', at } = this.faults?.[access] ?? {};
    if (name === 'none' || this.#passed[access]++ !== at) return undefined;
    this.world.note(name);
    if (name.startsWith('a call stalls') && !this.#stall) this.#halt();
    return name;
  }

  /** Talk that no fault aims at. It still waits while the call stalls, and ends with the process. */
  async pass(act) {
    if (this.#stall) await this.#stall.over;
    if (this.#isDead) throw refusal(503);
    return act();
  }

  read(act) {
    const fault = this.#faultAt('read');
    this.#isBlind ||= fault === 'all further reads fail';
    return this.pass(this.#isBlind || fault === 'a read fails' ? unanswered : act);
  }

  write(act) {
    const fault = this.#faultAt('write');
    return this.pass(() => {
      if (fault === 'an effect fails') unanswered();
      const result = act();
      this.#isDead = fault === 'a crash between effect and reply';
      return this.#isDead || fault === 'an effect loses its answer' ? unanswered() : result;
    });
  }

  #cluster() {
    const { api } = this.world;
    return {
      get: ({ resource, name }) => this.read(() => api.get(resource.kind, name)),
      create: (_ref, event) =>
        this.pass(() => {
          this.world.log(`Event ${event.reason}`);
          this.world.system.announced?.(this.world, event);
        }),
      patch: ({ resource, name }, change) => this.write(() => void api.patch(resource.kind, name, change, this)),
      delete: ({ resource: { kind }, name, uid }) =>
        this.write(() => api.delete({ kind, metadata: { name, uid } }, this)),
    };
  }
}

export function unanswered() {
  throw new KeelhookError('DeadlineExceeded', 'no answer before the deadline');
}
