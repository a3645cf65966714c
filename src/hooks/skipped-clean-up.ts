import { summarize } from '../kit/base/findings.ts';
import type { Hold } from '../kit/contract/definition.ts';
import { type EffectResult, emitEvent } from '../kit/contract/effects.ts';
import { type EffectContext, performEffects } from './perform.ts';
import type { HookRequest } from './request.ts';

interface HeldCall extends Pick<EffectContext, 'operator' | 'timeLeft'> {
  readonly cluster?: EffectContext['cluster'];
  readonly request: HookRequest;
  readonly now: Date;
}

/**
 * A spec that breaks the schema gets no clean-up: a default in place of a broken address could point it at another's
 * data. The status goes with the parent, so only an Event can say what was left.
 */
export async function reportSkippedCleanUp(call: HeldCall, held: Hold | undefined): Promise<EffectResult[]> {
  const { operator, request, now, cluster, timeLeft } = call;
  const { metadata, problems } = request.reading;
  const hasCleanUp = operator.definition.finalize !== undefined && metadata.deletionTimestamp !== undefined;
  if (held?.reason !== 'InvalidSpec' || !hasCleanUp) return [];
  const { apiVersion, kind } = operator.type;
  const left = `Deleted without its clean-up, so what this ${kind} keeps outside its children remains`;
  const event = emitEvent('Warning', 'CleanUpSkipped', `${left}. The spec cannot be read: ${summarize(problems)}`);
  const parent = { apiVersion, kind, metadata, spec: {} };
  const input = { parent, children: request.children, related: request.related, now, settings: operator.settings };
  return performEffects([event], { operator, input, cluster, timeLeft });
}
