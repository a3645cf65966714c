// A hook is not told when the API server refuses a child. Only Metacontroller's Events on the parent say so.
import { withDeadline } from '../kit/base/deadline.ts';
import { type Condition, secondsSince, trueCondition } from '../kit/contract/conditions.ts';
import { eventNamespace } from '../kit/contract/scope.ts';
import type { Cluster } from '../kit/kube/cluster.ts';
import { isAsLastApplied } from '../kit/kube/last-applied.ts';
import { isTerminating, type KubeObject, type ObjectSet } from '../kit/kube/objects.ts';
import type { Event } from '../kit/kube/resources.ts';
import { CHILD_REFUSED, RECONCILING, STALLED } from './kstatus.ts';
import type { HookRequest } from './request.ts';

/** A younger error may pass with the next try. An older one may be about an earlier change. */
const ERROR_AGE_SECONDS = { min: 10, max: 30 };
const EVENTS_DEADLINE_MS = 1000;
const MAX_CAUSE_LENGTH = 600;
const CHILD_ERROR = /can't reconcile children for \S+ \S+: (.*)/s;

/** The children that differ from what Metacontroller last applied, each as its kind and name. */
export function pendingChildren(desired: readonly KubeObject[], observed: ObjectSet): string[] {
  const pairs = desired.map((child) => ({ child, live: observed.find(child) }));
  const kept = new Set(pairs.map(({ live }) => live));
  const unwritten = pairs.flatMap(({ child, live }) => (live && isAsLastApplied(child, live) ? [] : [child]));
  const undeleted = observed.all().filter((child) => !isTerminating(child) && !kept.has(child));
  return [...unwritten, ...undeleted].map(({ kind, metadata }) => `${kind} ${metadata.name}`);
}

/** For a parent with pending children. Metacontroller limits its Events, so a refusal stands until they are applied. */
export async function findRefusal(
  { reading: { metadata, status } }: HookRequest,
  cluster: Cluster | undefined,
  now: Date,
): Promise<string | undefined> {
  if (status?.observedGeneration !== metadata.generation) return undefined;
  const stored = status as { conditions?: Condition[] } | undefined;
  const waiting = trueCondition(stored, STALLED) ?? trueCondition(stored, RECONCILING);
  const known = waiting?.reason === CHILD_REFUSED ? waiting.message : undefined;
  const isOverdue = (secondsSince(waiting?.lastTransitionTime, now) ?? 0) >= ERROR_AGE_SECONDS.min;
  if (!isOverdue || cluster?.syncErrors === undefined) return known;
  const { syncErrors } = cluster;
  const about = { uid: metadata.uid, namespace: eventNamespace(metadata) };
  // Without them the parent goes on saying which children it waits for.
  const events = await withDeadline(EVENTS_DEADLINE_MS, (signal) => syncErrors(about, signal)).catch(() => []);
  const cause = lastingError(events, now);
  return cause === undefined ? known : `The API server refuses a change to a child: ${withoutValues(cause)}`;
}

function lastingError(events: readonly Event[], now: Date): string | undefined {
  const age = (time: unknown): number => secondsSince(String(time), now) ?? NaN;
  const [latest] = events
    .filter(
      ({ message = '', lastTimestamp }) => CHILD_ERROR.test(message) && age(lastTimestamp) <= ERROR_AGE_SECONDS.max,
    )
    .sort((a, b) => age(a.lastTimestamp) - age(b.lastTimestamp) || age(a.firstTimestamp) - age(b.firstTimestamp));
  return age(latest?.firstTimestamp) >= ERROR_AGE_SECONDS.min
    ? CHILD_ERROR.exec(latest?.message ?? '')?.[1]
    : undefined;
}

/** A validation error repeats the value, which may be a secret: in quotes, or as a structure in braces. */
function withoutValues(cause: string): string {
  const start = cause.search(/ value: /);
  if (start < 0) return cause.slice(0, MAX_CAUSE_LENGTH);
  const rest = cause
    .slice(start)
    .replace(/"(?:[^"\\]|\\.)*(?:"|$)/gs, '"..."')
    .replace(/\{.*\}|\{.*/s, '{...}');
  return (cause.slice(0, start) + rest).slice(0, MAX_CAUSE_LENGTH);
}
