// The real clock must not decide anything. A peer that would miss a deadline fails at once instead.
import { KeelhookError } from '#dist/kit/base/errors.js';
import { edge } from './current.js';

export * from '#dist/kit/base/deadline.js';

const MAX_POLLS = 6;

export async function withDeadline(_milliseconds, work) {
  return work(edge.call.signal);
}

/** The pause in a polling loop, during which the system moves on. */
export function setTimeout() {
  const { call } = edge;
  return call.pass(() => {
    call.polls = (call.polls ?? 0) + 1;
    if (call.polls > MAX_POLLS) throw new KeelhookError('DeadlineExceeded', 'no answer before the deadline');
    call.world.system.tick(call.world, () => true);
  });
}
