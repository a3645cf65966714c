// The Job that moves slots for servers that cannot, and what has become of it.
import {
  child,
  containerStatus,
  describeStuckPods,
  emitEvent,
  hasEnded,
  hasLabels,
  hold,
  isOwnedBy,
  isTerminating,
  type Job,
  jobs,
  type Pod,
  pods,
  secondsSince,
  timestamp,
  trueCondition,
  unexpanded,
  withPodOverrides,
} from '../../../kit/index.ts';
import { jobPodLike, redisContainerOf, SMALL } from '../backup/jobs.ts';
import { variables } from '../backup/storage.ts';
import type { RedisCluster } from '../defaults.ts';
import type { AnyEffect } from '../effects.ts';
import type { Input } from '../observations.ts';
import { jobClient } from '../shared/client.ts';
import { moveJobName, moveLabels, MOVER_USER } from './names.ts';
import type { Node } from './nodes.ts';
import type { MoveStatus } from './schema.ts';
import { MOVE_SCRIPT } from './scripts/move.ts';
import { type Slots, slotsText } from './slots.ts';

const CONTAINER = 'move';
/** One whose pod does not start would otherwise hold up every edit, also the one that would let it. */
const START_SECONDS = 120;

export interface MoveProgress {
  readonly status?: MoveStatus;
  readonly job?: Job;
  readonly effects: readonly AnyEffect[];
  /** Why the last attempt failed, or why its Job does not start. */
  readonly trouble?: string;
  /** Its Job has just failed. A rollout may then take a step, since more memory may be what it needs. */
  readonly hasFailed?: boolean;
}

export interface Transfer {
  readonly source: Node;
  readonly target: Node;
  readonly slots: Slots;
  /** It stops once fewer replicas than these follow the target. */
  readonly replicas: number;
}

/** It has one name, so that two can never run at once. It takes the image that the source is seen to run. */
export function moveJob({ metadata: { name }, spec: { redis }, status }: RedisCluster, transfer: Transfer): Job {
  const { source, target, slots, replicas } = transfer;
  // MIGRATE uses TLS exactly when the cluster bus does.
  const client = jobClient(
    { metadata: { name }, status: { tls: { serving: status?.tls?.replication === true } } },
    'admin',
  );
  const { image, imagePullPolicy, securityContext } = redisContainerOf(source.pod.spec) ?? {};
  const env = variables({
    ...{ SOURCE: source.pod.status?.podIP, SOURCE_ID: source.info.id },
    ...{ TARGET: target.pod.status?.podIP, TARGET_ID: target.info.id },
    ...{ SLOTS: slotsText(slots), REPLICAS: replicas, PORT: client.port },
    LOGIN: client.cliArguments.map((word) => (word === client.user ? MOVER_USER : word)).join(' '),
  });
  const container = {
    ...{ name: CONTAINER, image, imagePullPolicy, securityContext, resources: SMALL },
    command: ['/bin/sh', '-c', unexpanded(MOVE_SCRIPT)],
    env: [...env, { name: 'REDISCLI_AUTH', valueFrom: { secretKeyRef: client.password } }],
    volumeMounts: [...client.volumeMounts],
  };
  const labels = moveLabels(name);
  const spec = { ...jobPodLike(source.pod.spec ?? {}), containers: [container], volumes: [...client.volumes] };
  // Such as those that keep a service mesh out.
  const { annotations } =
    withPodOverrides({ metadata: { annotations: redis.annotations } }, redis.podOverrides).metadata ?? {};
  const template = {
    metadata: { labels, annotations },
    spec: { ...spec, priorityClassName: source.pod.spec?.priorityClassName },
  };
  return child(jobs, {
    metadata: { name: moveJobName(name), labels },
    spec: { backoffLimit: 0, template },
  });
}

/** `undefined` once neither the Job nor a pod of it is at work. */
export function jobProgress({ parent, children, related, now }: Input): MoveProgress | undefined {
  const stored = parent.status?.move;
  const job = children.get(jobs, moveJobName(parent.metadata.name));
  const movers = related.list(pods).filter((pod) => hasLabels(pod, moveLabels(parent.metadata.name)));
  if (job === undefined) {
    const left = movers.find((pod) => !hasEnded(pod) && exitOf(pod) === undefined);
    return left && { status: stored, effects: [], trouble: `waiting for the pod ${left.metadata.name} to go` };
  }
  const status = stored && recordOf(job, stored, now);
  const pod = movers.find((one) => isOwnedBy(one, job));
  // Left out, it is deleted, and a later sync asks for the next. A sidecar could keep it from ever completing.
  if (isTerminating(job) || trueCondition(job.status, 'Complete') || exitOf(pod)?.exitCode === 0)
    return { status, effects: [] };
  const cause = failureOf(job, pod, now);
  if (cause === undefined) return { status, job: hold(job), effects: [], trouble: pod && describeStuckPods([pod]) };
  const effects = [emitEvent('Warning', 'SlotMoveFailed', `It is tried again: ${cause}`)];
  return { status, effects, trouble: cause, hasFailed: true };
}

/** A sync that had yet to see the Job may have taken it for interrupted, and have cut the record short. */
function recordOf(job: Job, stored: MoveStatus, now: Date): MoveStatus {
  const slots = job.spec?.template.spec?.containers[0]?.env?.find(({ name }) => name === 'SLOTS')?.value;
  return { ...stored, slots: slots ?? stored.slots, attemptTime: stored.attemptTime ?? timestamp(now) };
}

function exitOf(pod: Pod | undefined): { exitCode: number; message?: string } | undefined {
  return containerStatus(pod, CONTAINER)?.state?.terminated;
}

function failureOf(job: Job, pod: Pod | undefined, now: Date): string | undefined {
  const exit = exitOf(pod);
  if (exit !== undefined || trueCondition(job.status, 'Failed'))
    return (
      /^detail=([-\w .:]{1,200})$/m.exec(exit?.message ?? '')?.[1] ?? 'the Job failed, and its pod does not say why'
    );
  const isLate = (secondsSince(job.metadata.creationTimestamp, now) ?? 0) > START_SECONDS;
  if (!isLate || containerStatus(pod, CONTAINER)?.state?.running !== undefined) return undefined;
  return `the Job did not start: ${(pod && describeStuckPods([pod])) || 'its Events say why'}`;
}
