// All that one history plays in: a clock, an API server, Metacontroller, and a system's own state.
import { ApiServer, nameOf } from './api-server.js';
import { checkWrite } from './invariants.js';
import { Metacontroller } from './metacontroller.js';

const START = Date.UTC(2030, 0, 1);

function describeWrite({ before, after, by, isGone, isDeletion }) {
  const author = typeof by === 'string' ? by : 'the call';
  if (before === undefined) return `${author} creates ${nameOf(after)}`;
  if (isDeletion) return `${author} deletes ${nameOf(after)}`;
  if (isGone) return `${nameOf(after)} is gone`;
  if (by === 'kubernetes' && after.kind !== 'Job') return undefined;
  const parts = ['spec', 'data', 'status'].filter((part) => before[part] !== after[part]);
  const count = before.spec?.replicas === after.spec?.replicas ? '' : `, to ${after.spec.replicas} replicas`;
  return `${author} writes the ${parts[0] ?? 'metadata'} of ${nameOf(after)}${count}`;
}

export class World {
  steps = 0;
  /** The faults and states that have occurred. */
  notes = new Set();
  /** The first broken invariant. It is not thrown, since the code under test would catch it. */
  violation;
  /** Lines that tell what happened, if anybody asks. */
  trace;

  /** With `from`, a copy of a world in which nothing is under way. */
  constructor(system, from) {
    this.system = system;
    this.now = from?.now ?? START;
    this.state = from ? structuredClone(from.state) : system.initialState?.();
    this.api = new ApiServer(this, from?.api);
    this.metacontroller = new Metacontroller(this, from?.metacontroller);
  }

  get timestamp() {
    return `${new Date(this.now).toISOString().slice(0, 19)}Z`;
  }

  get #clock() {
    return `${((this.now - START) / 1000).toFixed(1)} s`.padStart(10);
  }

  async pass(seconds) {
    const then = this.now + seconds * 1000;
    await this.metacontroller.finishCalls(then);
    this.system.runUntil?.(this, then);
    this.now = then;
  }

  log(line) {
    if (line !== undefined && this.violation === undefined) this.trace?.push(`${this.#clock}  ${line}`);
  }

  note(name) {
    this.notes.add(name);
    this.log(`(${name})`);
  }

  fail(invariant, detail) {
    this.violation ??= { invariant, detail };
  }

  /** For a system's `unmet`. `parts` says of each part whether it is as the spec asks. */
  reaches(parts) {
    const wrong = Object.keys(parts).filter((part) => !parts[part]);
    if (wrong.length > 0) return `not as the spec asks: ${wrong.join(', ')}`;
    return this.note('it ends as the spec asks');
  }

  /** For a system's `unmet`, where the model knows of an obstacle. The status must name that one. */
  waitsFor(obstacle, stated) {
    if (stated !== obstacle) return `the status says ${stated}, and not ${obstacle}`;
    return this.note(`it ends waiting: ${obstacle}`);
  }

  written(write) {
    if (this.trace) this.log(describeWrite(write));
    checkWrite(this, write);
  }
}
