import { type EffectResult, type Outcome, timestamp } from '../../kit/index.ts';
import type { RedisEffect } from './effects.ts';
import type { Status } from './schema.ts';
import type { Input } from './state.ts';

/** The status names a new master only once it is one, and then at once: that write brings the sync that moves the Service. */
export function settle(
  outcome: Outcome<Status>,
  results: readonly EffectResult<RedisEffect>[],
  { parent, now }: Input,
): Outcome<Status> {
  let { masters } = outcome.status.redis;
  let { lastResetTime } = outcome.status.sentinel;
  for (const { effect, outcome: result } of results) {
    if (effect.type === 'promote' && result !== 'done') masters = parent.status?.redis?.masters;
    if (effect.type === 'handover' && result === 'done') masters = [effect.to.pod];
    if (effect.type === 'forget' && result === 'done') lastResetTime = timestamp(now);
  }
  const { redis, sentinel, conditions } = outcome.status;
  return { ...outcome, status: { redis: { ...redis, masters }, sentinel: { ...sentinel, lastResetTime }, conditions } };
}
