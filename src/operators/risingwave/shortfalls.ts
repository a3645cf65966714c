// Replicas that a view asks for and cannot place.
import { emitEvent, hashOf, isTerminating, type KubeObject, type Outcome, quote } from '../../kit/index.ts';
import type { View } from './schema.ts';
import { split } from './split.ts';
import { currentTotal, findGroup, nodeGroups } from './target.ts';

/** Remembers what was said: the status has no room for it, and RisingWave's operator may make every other write. */
const REPORTED_ANNOTATION = 'keelhook/reported';

type Event = ReturnType<typeof emitEvent>;

/** Nothing, unless the shortfalls differ from those last reported. */
export function reportShortfalls(view: View, target: KubeObject): { events?: Event[] } & Pick<Outcome, 'annotations'> {
  const events = shortfalls(view, target);
  const digest = events.length === 0 ? undefined : hashOf(events.map(({ message }) => message)).slice(0, 16);
  if (isTerminating(view) || digest === view.metadata.annotations?.[REPORTED_ANNOTATION]) return {};
  return { events, annotations: { [REPORTED_ANNOTATION]: digest ?? null } };
}

function shortfalls({ spec }: View, target: KubeObject): Event[] {
  const { targetRef, scalePolicy = [], replicas: total = currentTotal(target, spec) } = spec;
  const groups = split(scalePolicy, total);
  const placed = groups.reduce((sum, { replicas }) => sum + replicas, 0);
  const existing = nodeGroups(target, targetRef.component);
  const capped = emitEvent('Warning', 'CapsExceeded', `spec.scalePolicy has room for ${placed} of ${total} replicas`);
  const missing = groups
    .filter(({ name }) => findGroup(existing, name) === undefined)
    .map(({ name }) => emitEvent('Warning', 'GroupMissing', `The group ${quote(name)} is not in the RisingWave`));
  return [...(placed < total ? [capped] : []), ...missing];
}
