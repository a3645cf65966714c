import type { FastifyInstance, FastifyRequest } from 'fastify';
import { customize } from '../hooks/customize.ts';
import type { HookName } from '../hooks/holding.ts';
import { runHook } from '../hooks/pipeline.ts';
import type { HookReply } from '../hooks/reply.ts';
import { parseHookRequest, parseParent } from '../hooks/request.ts';
import { SyncCache } from '../hooks/sync-cache.ts';
import { safeMessage, stackFrames } from '../kit/base/errors.ts';
import { isRecord } from '../kit/base/json.ts';
import { describeEffect, type EffectResult, isBuiltIn } from '../kit/contract/effects.ts';
import type { Operator } from '../kit/contract/operator.ts';
import type { Cluster } from '../kit/kube/cluster.ts';
import { MIB, SMALL_BODY_BYTES } from './body-reader.ts';
import { bodyOf, parseJson } from './body.ts';
import {
  callOf,
  noteObject,
  notFound,
  prepareScope,
  recordCalls,
  requireToken,
  type Runtime,
  type TokenCheck,
} from './calls.ts';

/** A request carries every child and related object, pods included. */
const BODY_LIMIT = 64 * MIB;
const BYTES_AT_ONCE = 80 * MIB;
const MAX_VALUES = 4_000_000;
/** fastify infers this for an object, but not for the text of a cached reply. */
const JSON_TYPE = 'application/json; charset=utf-8';

export interface HookOptions {
  readonly operators: readonly Operator[];
  readonly cluster?: Cluster;
  readonly tokens: TokenCheck;
}

export function describeHooks({ operators }: HookOptions): string {
  const plurals = operators.map(({ id }) => id).join(', ');
  return `POST /sync/<plural>, /finalize/<plural> and /customize/<plural> for ${plurals || 'no kind'}`;
}

export function addHookRoutes(scope: FastifyInstance, runtime: Runtime, options: HookOptions): void {
  prepareScope(scope, runtime, { bodyLimit: BODY_LIMIT, bytesAtOnce: BYTES_AT_ONCE });
  recordCalls(scope, runtime);
  requireToken(scope, options.tokens);
  const cache = new SyncCache();
  for (const operator of options.operators) {
    for (const name of namesOf(operator, options.operators)) addRoutes(scope, runtime, operator, name, options, cache);
  }
  for (const hook of ['sync', 'finalize', 'customize']) scope.post(`/${hook}/*`, notFound(describeHooks(options)));
}

/** Metacontroller calls the id. A person with curl may also use the plural, where only one kind has it. */
function namesOf(operator: Operator, all: readonly Operator[]): string[] {
  const { plural } = operator.type;
  const hasIt = (other: Operator): boolean => other.id === plural || (!other.decorates && other.type.plural === plural);
  const isFree = operator.id !== plural && hasIt(operator) && all.filter(hasIt).length === 1;
  return isFree ? [operator.id, plural] : [operator.id];
}

function addRoutes(
  app: FastifyInstance,
  { metrics }: Runtime,
  operator: Operator,
  name: string,
  { operators, cluster }: HookOptions,
  cache: SyncCache,
): void {
  const { kind } = operator.type;
  const answer = async (hook: HookName, http: FastifyRequest, body: unknown): Promise<HookReply | string> => {
    const request = parseHookRequest(operator, body);
    noteObject(callOf(http), request.reading.metadata);
    const result = await runHook({
      operator,
      hook,
      request,
      cluster,
      now: new Date(),
      cache: hook === 'sync' ? cache.forCall(operator, request, bodyOf(http)) : undefined,
      onBug(part, error) {
        metrics.countBug(kind, part);
        if (callOf(http).bug !== undefined) return;
        Object.assign(callOf(http), {
          outcome: 'Internal',
          bug: part,
          error: safeMessage(error),
          stack: stackFrames(error),
        });
      },
    });
    const { effects, held, observeFailure, decision, isCached: cached } = result;
    Object.assign(callOf(http), {
      held: held?.reason,
      observeFailure,
      decision,
      effects: describeResults(effects),
      cached,
    });
    metrics.noteSync(operator, request.reading.metadata, result);
    return result.json ?? result.reply;
  };

  app.post(`/sync/${name}`, async (http, reply) => {
    Object.assign(callOf(http), { route: 'sync', kind });
    const bytes = bodyOf(http);
    const body = asHookRequest(bytes);
    if (body !== undefined) {
      void reply.type(JSON_TYPE);
      return answer('sync', http, body);
    }
    // Metacontroller never sends a manifest, so a server that only it calls need not load a YAML parser.
    const { previewManifest } = await import('./preview.ts');
    callOf(http).route = 'preview';
    return previewManifest(operator, operators, bytes, reply);
  });
  app.post(`/finalize/${name}`, (http) => {
    Object.assign(callOf(http), { route: 'finalize', kind });
    return answer('finalize', http, parseJson(bodyOf(http), MAX_VALUES));
  });
  app.post(`/customize/${name}`, (http) => {
    Object.assign(callOf(http), { route: 'customize', kind });
    const reading = parseParent(operator, parseJson(bodyOf(http), MAX_VALUES), 'parent');
    noteObject(callOf(http), reading.metadata);
    return customize(operator, reading);
  });
}

/** A hook request is JSON without a `kind` of its own. Anything else may be a manifest. */
function asHookRequest(bytes: Buffer): unknown {
  try {
    const body = parseJson(bytes, MAX_VALUES);
    return isRecord(body) && body.kind === undefined ? body : undefined;
  } catch (error) {
    // YAML's parser would come to the same end, far more slowly.
    if (bytes.length > SMALL_BODY_BYTES && bytes.toString('latin1', 0, 2) === '{"') throw error;
    return undefined;
  }
}

function describeResults(results: readonly EffectResult[]): string[] | undefined {
  if (results.length === 0) return undefined;
  return results.map(
    (result) =>
      `${describeEffect(result.effect)}: ${result.outcome}${'cause' in result ? `: ${result.cause}` : ''}${lostMessage(result)}`,
  );
}

/** A namespace that is being deleted refuses Events, so the log is the only place left for one. */
function lostMessage({ effect, outcome }: EffectResult): string {
  return outcome === 'failed' && isBuiltIn(effect) && effect.type === 'event' ? ` (${effect.message})` : '';
}
