import { type EffectResult, type Plan, timestamp } from '../../kit/index.ts';
import { type InternalPasswords, usersSecret } from './children/internal-passwords.ts';
import { withMasterSelected } from './children/services.ts';
import type { RedisEffect } from './effects.ts';
import type { Input } from './observations.ts';
import type { Status } from './schema.ts';
import type { Refusal } from './shared/access-schema.ts';

/** The status and the Services name a new master only once it is one, and then in the same reply. */
export function settle(plan: Plan<Status>, results: readonly EffectResult<RedisEffect>[], input: Input): Plan<Status> {
  return results.reduce((amended, result) => amend(amended, result, input), plan);
}

function amend(plan: Plan<Status>, result: EffectResult<RedisEffect>, { parent, now }: Input): Plan<Status> {
  const { status, children } = plan;
  const withMaster = (change: Status['redis']): Plan<Status> => ({
    ...plan,
    status: { ...status, redis: { ...status.redis, ...change } },
    children: withMasterSelected(children, change.masters?.[0]),
  });
  if (result.outcome !== 'done') {
    // A shard that has slots is not given them again.
    if (result.effect.type === 'copyFunctions')
      return { ...plan, children: children.filter(({ kind }) => kind !== 'Job') };
    const { masters, checkpoint, forcedMaster } = parent.status?.redis ?? {};
    return result.effect.type === 'promote' ? withMaster({ masters, checkpoint, forcedMaster }) : plan;
  }
  switch (result.effect.type) {
    case 'promote':
      return withHealthy(plan, result.effect.server.pod, now);
    case 'handover':
      return withMaster({ masters: [result.value as string] });
    case 'forget':
      return { ...plan, status: { ...status, sentinel: { ...status.sentinel, lastResetTime: timestamp(now) } } };
    case 'setUsers':
    case 'setDirectives':
      return withRefusals(plan, result.value as Refusal[]);
    case 'makePasswords': {
      const secret = usersSecret(parent, result.value as InternalPasswords);
      const others = children.filter(
        ({ kind, metadata }) => kind !== 'Secret' || metadata.name !== secret.metadata.name,
      );
      return { ...plan, children: [...others, secret] };
    }
    default:
      return plan;
  }
}

/** The next sync then leaves these values out, and names them in `Degraded`. */
function withRefusals(plan: Plan<Status>, refusals: readonly Refusal[]): Plan<Status> {
  const { refused = [] } = plan.status;
  const added = refusals.filter(({ field }) => !refused.some((known) => known.field === field));
  return added.length === 0 ? plan : { ...plan, status: { ...plan.status, refused: [...refused, ...added] } };
}

/** How long a master has been unhealthy tells when it failed, so that must not date from before its promotion. */
function withHealthy(plan: Plan<Status>, name: string, now: Date): Plan<Status> {
  const { members = {}, failureMembers = {} } = plan.status.redis;
  const member = { ...members[name], name, role: 'master' as const, health: true, lastTransitionTime: timestamp(now) };
  const others = Object.fromEntries(Object.entries(failureMembers).filter(([pod]) => pod !== name));
  const redis = { ...plan.status.redis, members: { ...members, [name]: member }, failureMembers: others };
  return { ...plan, status: { ...plan.status, redis } };
}
