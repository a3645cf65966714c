// Runs histories side by side. Those that stop the control plane go first, in rounds that do it together.
import { History } from './history.js';

function deferred() {
  let resolve;
  const promise = new Promise((resolver) => (resolve = resolver));
  return { promise, resolve };
}

class Round {
  /** The control plane is up, and this round will not stop it again. */
  resumed = deferred();
  ended = deferred();
  #meetings = new Map();

  constructor(plane, size, previous) {
    Object.assign(this, { plane, size, previous });
  }

  /** Waits for every member that is left, and for `action`, which runs once. */
  meet(member, name, action) {
    if (!this.#meetings.has(name)) {
      const complete = deferred();
      this.#meetings.set(name, { members: new Set(), complete, done: complete.promise.then(action) });
    }
    this.#meetings.get(name).members.add(member);
    this.#release();
    return this.#meetings.get(name).done;
  }

  #release() {
    for (const { members, complete } of this.#meetings.values()) if (members.size >= this.size) complete.resolve();
  }

  begin(member) {
    return this.meet(member, 'begin', () => this.previous?.ended.promise);
  }

  resume(member, action) {
    return this.meet(member, 'resume', () => action().then(this.resumed.resolve));
  }

  async leave(member) {
    this.size--;
    for (const { members } of this.#meetings.values()) members.delete(member);
    if (this.size > 0) return this.#release();
    await this.previous?.ended.promise;
    await this.plane.start();
    this.resumed.resolve();
    this.ended.resolve();
  }
}

/** Returns the results in the order of `plans`, and tells `onResult` of each as it ends. */
export async function runAll(lab, plans, onResult = () => {}) {
  const queue = [];
  let last;
  for (const name of new Set(plans.map(({ round }) => round).filter(Boolean))) {
    const members = plans.filter(({ round }) => round === name);
    while (members.length > 0) {
      const batch = members.splice(0, lab.parallel);
      const round = new Round(lab.plane, batch.length, last);
      queue.push(...batch.map((plan) => ({ plan, round, after: last })));
      last = round;
    }
  }
  queue.push(...plans.filter(({ round }) => !round).map((plan) => ({ plan, after: last })));
  const results = new Map();
  const work = async () => {
    while (queue.length > 0) {
      const { plan, round, after } = queue.shift();
      await after?.resumed.promise;
      await lab.load.admit();
      const history = new History(lab, plan, round);
      results.set(plan, await history.run());
      await round?.leave(history);
      onResult(results.get(plan));
    }
  };
  await Promise.all(Array.from({ length: lab.parallel }, work));
  return plans.map((plan) => results.get(plan));
}
