// A switchover that the user asks for. It waits for all that one for scaling in waits for.
import { ordinalIn, type SyncInput } from '../../../../kit/index.ts';
import { answers, isSettled, namesOf } from '../../members.ts';
import { setName } from '../../names.ts';
import type { Status } from '../../schema.ts';
import type { SwitchoverStatus } from '../../shared/operations-schema.ts';
import { type Candidate, switchoverRequestOf } from '../../shared/switchover-request.ts';
import type { Rollout, Step } from './rollout.ts';

export interface Requested {
  readonly step: Step;
  readonly switchover: SwitchoverStatus | undefined;
}

export function withRequestedSwitchover(
  { parent, now }: SyncInput<unknown, Status>,
  rollout: Rollout,
  step: Step,
): Requested {
  const { status, successor } = switchoverRequestOf(parent, now, (pod): Candidate => {
    const ordinal = ordinalIn(pod, setName(parent.metadata.name, 'redis')) ?? Infinity;
    if (ordinal >= rollout.wanted) return { is: 'unknown' };
    // A rollout has yet to move the master on.
    if (rollout.master?.name === pod && rollout.outdated?.length === 0) return { is: 'master' };
    return { is: 'replica', waitingFor: awaited(rollout) };
  });
  const successors = rollout.group.members.filter(answers).filter(({ name }) => name === successor);
  return { step: successors.length > 0 ? { ...step, successors } : step, switchover: status };
}

function awaited({ group: { members, size }, master, outdated, wanted }: Rollout): string | undefined {
  if (outdated?.length !== 0) return 'the rollout to finish';
  if (size !== wanted || members.length !== wanted) return 'the scaling to finish';
  if (master === undefined) return 'a master that the sentinels, if any, agree on';
  const lagging = members.filter((server) => !isSettled(server, master));
  return lagging.length === 0 ? undefined : `${namesOf(lagging)} to be ready and replicating`;
}
