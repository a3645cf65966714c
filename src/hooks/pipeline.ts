// request → withDefaults → observe → plan → guard → update strategies → effects → settle → reply
import { withDeadline } from '../kit/base/deadline.ts';
import { isBug, KeelhookError } from '../kit/base/errors.ts';
import { summarize } from '../kit/base/findings.ts';
import { type JsonRecord, sameJson } from '../kit/base/json.ts';
import type { FinalPlan, Hold, Outcome, ParentGauge, Plan, PlanInput, StandIns } from '../kit/contract/definition.ts';
import { type EffectResult, emitEvent, failureIn } from '../kit/contract/effects.ts';
import { withInstallConfig } from '../kit/contract/install-config.ts';
import type { Operator } from '../kit/contract/operator.ts';
import type { AnyParent } from '../kit/contract/parent.ts';
import { withStoredNulls } from '../kit/kube/canonical-child.ts';
import type { Cluster } from '../kit/kube/cluster.ts';
import { hold } from '../kit/kube/last-applied.ts';
import type { KubeObject } from '../kit/kube/objects.ts';
import { guardChildren, guardEffects, invalidPlan } from './guard.ts';
import { admitStored, type HookName, isDueToFinalize } from './holding.ts';
import type { Progress } from './kstatus.ts';
import { type Observation, observe } from './observe.ts';
import { type EffectContext, performEffects } from './perform.ts';
import { findRefusal, pendingChildren } from './refused-children.ts';
import { type Answer, type HookReply, statusToStore, toReply } from './reply.ts';
import type { HookRequest } from './request.ts';
import {
  configWarningEvents,
  failureEvents,
  finishStatus,
  heldStatus,
  withConfigWarnings,
  withEffectFailure,
  withProgress,
} from './status.ts';
import { withUpdateStrategies } from './updates.ts';

/** What Metacontroller is told to wait for a hook. */
export const HOOK_TIMEOUT_SECONDS = 10;
const CALL_DEADLINE_MS = HOOK_TIMEOUT_SECONDS * 1000 - 1000;
const RETRY_SECONDS = { afterConflict: 1, afterFailure: 10, forPendingChild: 10 };

const NOT_SERVED: Hold = {
  reason: 'NamespaceNotServed',
  message: 'Nothing is changed, because this namespace is not among the --namespaces of the installation',
};

export interface HookCall {
  readonly operator: Operator;
  readonly hook: HookName;
  readonly request: HookRequest;
  readonly now: Date;
  /** With none, nothing is observed, re-read or performed. */
  readonly cluster?: Cluster;
  readonly standIns?: StandIns;
  /** Takes the place of `observe`. */
  readonly observed?: unknown;
  /** Told of each bug in `observe` or `perform`. The call goes on, as after any failure there. */
  readonly onBug?: (part: 'observe' | 'perform', error: unknown) => void;
  readonly cache?: CallCache;
}

/** One sync's view of the cache. */
export interface CallCache {
  /** This very parent has passed its kind's rules before. */
  readonly isKnownValid: boolean;
  /** The result of `plan` for a valid parent, which is not called if the result is known. */
  answer(observation: Observation, now: Date, plan: (now: Date) => Promise<Planned>): Promise<HookResult>;
}

interface Planned {
  readonly result: HookResult;
  /** Nothing is to be written, and so the cluster was not asked anything after `observe`. */
  readonly isAtRest: boolean;
}

export interface HookResult {
  readonly reply: HookReply;
  readonly effects: readonly EffectResult[];
  readonly held?: Hold;
  readonly observeFailure?: string;
  /** Also when the kind caught the error, as for one pod of several. */
  readonly missedObservation?: boolean;
  readonly decision?: string;
  readonly gauges?: readonly ParentGauge[];
  /** The reply as text, where a cache has written it already. */
  readonly json?: string;
  readonly isCached?: true;
}

interface TimedCall extends HookCall {
  readonly timeLeft: () => number;
}

type Input = PlanInput<JsonRecord, JsonRecord, unknown, JsonRecord>;
type Conclusion = Outcome<JsonRecord> & Pick<Plan, 'children'>;

export async function runHook(untimed: HookCall): Promise<HookResult> {
  const deadline = performance.now() + CALL_DEADLINE_MS;
  const call = { ...untimed, timeLeft: () => deadline - performance.now() };
  const { namespaces } = call.operator.site;
  // Metacontroller calls for every namespace, also for those in which the service may read nothing.
  if (namespaces?.includes(call.request.reading.metadata.namespace) === false) {
    return holdEverything({ ...call, cluster: undefined }, NOT_SERVED);
  }
  const admitted = admitStored(call.operator, call.hook, call.request.reading, call.cache?.isKnownValid);
  if ('reason' in admitted) return holdEverything(call, admitted);
  if (call.hook === 'finalize' && !needsCleanUp(call)) return holdEverything(call);
  const first = await observeAndPlan(call, admitted);
  if (call.operator.definition.replansOnConflict !== true || failureIn(first.effects)?.conflict !== true) return first;
  const second = await observeAndPlan(call, admitted);
  return { ...second, effects: [...first.effects, ...second.effects] };
}

/** Metacontroller also finalizes a parent that merely left its own selector, and nobody asked for that data to go. */
function needsCleanUp({ operator, request }: HookCall): boolean {
  return isDueToFinalize(operator, request.reading.metadata);
}

async function holdEverything(call: TimedCall, held?: Hold): Promise<HookResult> {
  const { operator, request, now } = call;
  const stored = request.reading.status ?? {};
  const answer: Answer = {
    children: request.children.all().map(hold),
    status: finishStatus(operator, held ? heldStatus(operator, stored, held) : stored, request.reading, now),
    finalized: call.hook === 'finalize' ? held?.reason !== 'Paused' : undefined,
  };
  if (changesParent(call, answer)) await ensureCurrent(call);
  const isSkipped = answer.finalized === true && held?.reason === 'InvalidSpec' && needsCleanUp(call);
  const effects = isSkipped ? await reportSkippedCleanUp(call) : [];
  return { reply: toReply(operator, answer, request.storedStatus), effects, held };
}

/**
 * A spec that breaks the schema gets no clean-up: a default in place of a broken address could point it at another's
 * data. The status goes with the parent, so only an Event can say what was left.
 */
function reportSkippedCleanUp(call: TimedCall): Promise<EffectResult[]> {
  const { metadata, problems } = call.request.reading;
  const { apiVersion, kind } = call.operator.type;
  const left = `Deleted without its clean-up, so what this ${kind} keeps outside its children remains`;
  const event = emitEvent('Warning', 'CleanUpSkipped', `${left}. The spec cannot be read: ${summarize(problems)}`);
  return performEffects([event], { ...call, input: inputFor(call, { apiVersion, kind, metadata, spec: {} }) });
}

function inputFor({ operator, request, now }: HookCall, parent: AnyParent): EffectContext['input'] {
  return { parent, children: request.children, related: request.related, now, settings: operator.settings };
}

function contextFor(call: TimedCall, input: EffectContext['input'], part: 'observe' | 'perform'): EffectContext {
  const noteError = (error: unknown): void => (isBug(error) ? call.onBug?.(part, error) : undefined);
  return { ...call, input, noteError };
}

async function observeAndPlan(call: TimedCall, parent: AnyParent): Promise<HookResult> {
  const seen = inputFor(call, parent);
  const observation =
    call.observed === undefined ? await observe(contextFor(call, seen, 'observe')) : { observed: call.observed };
  if (call.cache === undefined) return (await planAndPerform(call, parent, seen, observation)).result;
  const planAt = (now: Date): Promise<Planned> =>
    planAndPerform({ ...call, now }, parent, { ...seen, now }, observation);
  return call.cache.answer(observation, call.now, planAt);
}

async function planAndPerform(
  call: TimedCall,
  parent: AnyParent,
  seen: EffectContext['input'],
  { observed, ...failures }: Observation,
): Promise<Planned> {
  const { operator, request } = call;
  const input: Input = { ...seen, observed, ...('observeFailure' in failures && { hasObserveFailed: true }) };

  const { effects: own = [], finalized, decision, ...plan } = planFor(call, input);
  const warnings = [...(operator.definition.validateRelated?.(parent, request.related) ?? [])];
  const effects = [...own, ...configWarningEvents(request.reading, warnings)];
  const guarded = (wanted: readonly KubeObject[]): KubeObject[] => {
    const sourced = wanted.map((child) => withInstallConfig(child, operator.site, request.children, parent));
    const spelt = guardChildren(operator, sourced, parent.metadata.namespace).map((child) =>
      withStoredNulls(child, request.children.find(child)),
    );
    return withUpdateStrategies(operator, spelt, request.children);
  };
  const plannedChildren = guarded(plan.children);
  guardEffects(operator, effects, parent.metadata.namespace);
  const progress = await progressOf(call, plannedChildren);
  const annotate = (status: JsonRecord): JsonRecord =>
    withProgress(operator, withConfigWarnings(operator, status, warnings), progress);
  // Also proves that the plan's status is sound before anything is written.
  const planned = conclude(call, plan, [], input, annotate);
  const writes = effects.length > 0 || changesParent(call, { ...planned, finalized });
  if (writes) await ensureCurrent(call);

  const results = await performEffects(effects, contextFor(call, seen, 'perform'));
  const allDone = results.every(({ effect, outcome }) => outcome === 'done' || effect.optional === true);
  const outcome = results.length === 0 ? planned : conclude(call, plan, results, input, annotate);
  const children = outcome.children === plan.children ? plannedChildren : guarded(outcome.children);
  const resyncAfter = retryFor(outcome, children, request, progress);
  const reply = toReply(
    operator,
    { ...outcome, resyncAfter, children, finalized: finalized && allDone },
    request.storedStatus,
  );
  const reported = await performEffects(failureEvents(operator, failureIn(results)), contextFor(call, seen, 'perform'));
  const gauges = operator.definition.gauges?.(outcome.status, input);
  const result = { reply, effects: [...results, ...reported], ...failures, decision, gauges };
  return { result, isAtRest: !writes && !progress.pending?.length };
}

async function progressOf({ operator, request, cluster, now }: HookCall, desired: KubeObject[]): Promise<Progress> {
  if (operator.definition.kstatus === undefined) return {};
  const pending = pendingChildren(desired, request.children);
  return { pending, refusal: pending.length > 0 ? await findRefusal(request, cluster, now) : undefined };
}

/** Nothing else wakes a parent when a child's name becomes free, or when the API server stops refusing one. */
function retryFor(
  { resyncAfter }: Conclusion,
  desired: readonly KubeObject[],
  { children }: HookRequest,
  { pending = [] }: Progress,
): number | undefined {
  if (pending.length > 0) return Math.min(resyncAfter ?? Infinity, RETRY_SECONDS.forPendingChild);
  const isAnyUnseen = desired.some((child) => children.find(child) === undefined);
  return resyncAfter ?? (isAnyUnseen ? RETRY_SECONDS.forPendingChild : undefined);
}

function planFor(
  { operator: { definition }, hook }: HookCall,
  input: Input,
): Omit<FinalPlan<JsonRecord>, 'finalized'> & Answer {
  if (hook === 'finalize' && definition.finalize !== undefined) return definition.finalize(input);
  return { ...definition.plan(input), finalized: undefined };
}

function conclude(
  { operator, request, now }: HookCall,
  plan: Conclusion,
  results: readonly EffectResult[],
  input: Input,
  annotate: (status: JsonRecord) => JsonRecord,
): Conclusion {
  const amended = results.length === 0 ? plan : (operator.definition.settle?.(plan, results, input) ?? plan);
  const settled = { ...amended, children: amended.children ?? plan.children };
  if ((settled.annotations ?? settled.labels) !== undefined && !operator.isDecorator) {
    throw invalidPlan(operator, `only a decorator can ${settled.annotations ? 'annotate' : 'label'} its parent`);
  }
  const failure = failureIn(results);
  const annotated = annotate(withEffectFailure(operator, settled.status, failure));
  const status = finishStatus(operator, annotated, request.reading, now);
  if (failure === undefined) return { ...settled, status };
  const retry = failure.conflict ? RETRY_SECONDS.afterConflict : RETRY_SECONDS.afterFailure;
  return { ...settled, status, resyncAfter: Math.min(retry, settled.resyncAfter ?? retry) };
}

function changesParent({ operator, request: { reading, storedStatus } }: HookCall, answer: Answer): boolean {
  const changes = (part: 'annotations' | 'labels'): boolean =>
    Object.entries(answer[part] ?? {}).some(
      ([key, value]) => value !== undefined && (reading.metadata[part]?.[key] ?? null) !== value,
    );
  const status = statusToStore(operator, answer.status, storedStatus);
  const changesStatus = status !== undefined && !sameJson(status, storedStatus ?? {});
  return changes('annotations') || changes('labels') || answer.finalized === true || changesStatus;
}

/** Requests come from caches. Acting on an old one would repeat effects, and overwrite a newer status. */
async function ensureCurrent({ operator, request, cluster, timeLeft }: TimedCall): Promise<void> {
  if (cluster === undefined) return;
  const { name, namespace, uid, resourceVersion } = request.reading.metadata;
  const ref = { resource: operator.type, namespace, name };
  const live = await withDeadline(timeLeft(), (signal) => cluster.get(ref, signal));
  if (live?.metadata.uid === uid && live.metadata.resourceVersion === resourceVersion) return;
  const cause = live === undefined ? 'does not exist in the cluster' : 'has changed since this request was made';
  throw new KeelhookError('StaleRequest', `${operator.type.kind} ${namespace && `${namespace}/`}${name} ${cause}`);
}
