import { type Effect, emitEvent } from '../../kit/index.ts';

/** The original operator's Events for a write to a pod, claim or volume. */
export function announced<T extends Effect>(effect: T, verb: 'Patch' | 'Delete', what: string): T {
  const message = `${verb.toLowerCase()} ${what}`;
  const announce = {
    done: emitEvent('Normal', `Successful${verb}`, message),
    failed: emitEvent('Warning', `Failed${verb}`, message),
  };
  return { ...effect, announce };
}
