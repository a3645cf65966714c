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
import { BodyReader, MIB, SMALL_BODY_BYTES } from './body-reader.ts';
import { bodyOf, parseJson } from './body.ts';
import {
  type Exchange,
  type Handle,
  JSON_TYPE,
  noteObject,
  notFound,
  type Route,
  type RouteGroup,
  type Runtime,
  type TokenCheck,
} from './calls.ts';

/** A request carries every child and related object, pods included. */
const BODY_LIMIT = 64 * MIB;
const BYTES_AT_ONCE = 80 * MIB;
const MAX_VALUES = 4_000_000;

export interface HookOptions {
  readonly operators: readonly Operator[];
  readonly cluster?: Cluster;
  readonly tokens: TokenCheck;
}

export function describeHooks({ operators }: HookOptions): string {
  const plurals = operators.map(({ id }) => id).join(', ');
  return `POST /sync/<plural>, /finalize/<plural> and /customize/<plural> for ${plurals || 'no kind'}`;
}

export function hookRoutes(runtime: Runtime, options: HookOptions): RouteGroup {
  const { operators, tokens } = options;
  const cache = new SyncCache();
  const served = operators.flatMap((operator) =>
    namesOf(operator, operators).flatMap((name) => routesOf(runtime, operator, name, options, cache)),
  );
  const unknown = notFound(describeHooks(options));
  return {
    routes: [...served, ...['sync', 'finalize', 'customize'].map((hook) => post(`/${hook}/*`, unknown))],
    tokens,
    bodies: new BodyReader(BODY_LIMIT, BYTES_AT_ONCE, runtime.isEmbedded === true),
    isRecorded: true,
  };
}

function post(path: string, handle: Handle): Route {
  return { method: 'POST', path, handle };
}

/** Metacontroller calls the id. A person with curl may also use the plural, where only one kind has it. */
function namesOf(operator: Operator, all: readonly Operator[]): string[] {
  const { plural } = operator.type;
  const hasIt = (other: Operator): boolean => other.id === plural || (!other.decorates && other.type.plural === plural);
  const isFree = operator.id !== plural && hasIt(operator) && all.filter(hasIt).length === 1;
  return isFree ? [operator.id, plural] : [operator.id];
}

function routesOf(
  { metrics }: Runtime,
  operator: Operator,
  name: string,
  { operators, cluster }: HookOptions,
  cache: SyncCache,
): Route[] {
  const { kind } = operator.type;
  const answer = async (hook: HookName, http: Exchange, body: unknown): Promise<HookReply | string> => {
    const request = parseHookRequest(operator, body);
    noteObject(http.call, request.reading.metadata);
    const result = await runHook({
      operator,
      hook,
      request,
      cluster,
      now: new Date(),
      cache: hook === 'sync' ? cache.forCall(operator, request, bodyOf(http)) : undefined,
      onBug(part, error) {
        metrics.countBug(kind, part);
        if (http.call.bug !== undefined) return;
        Object.assign(http.call, {
          outcome: 'Internal',
          bug: part,
          error: safeMessage(error),
          stack: stackFrames(error),
        });
      },
    });
    const { effects, held, observeFailure, decision, isCached: cached } = result;
    Object.assign(http.call, {
      held: held?.reason,
      observeFailure,
      decision,
      effects: describeResults(effects),
      cached,
    });
    metrics.noteSync(operator, request.reading.metadata, result);
    // The cache gives text, which would otherwise be sent as text/plain.
    http.headers['content-type'] = JSON_TYPE;
    return result.json ?? result.reply;
  };

  const syncRoute = post(`/sync/${name}`, async (http) => {
    Object.assign(http.call, { route: 'sync', kind });
    const bytes = bodyOf(http);
    const body = asHookRequest(bytes);
    if (body !== undefined) return answer('sync', http, body);
    // Metacontroller never sends a manifest, so a server that only it calls need not load a YAML parser.
    const { previewManifest } = await import('./preview.ts');
    http.call.route = 'preview';
    return previewManifest(operator, operators, bytes, http);
  });
  const finalizeRoute = post(`/finalize/${name}`, (http) => {
    Object.assign(http.call, { route: 'finalize', kind });
    return answer('finalize', http, parseJson(bodyOf(http), MAX_VALUES));
  });
  const customizeRoute = post(`/customize/${name}`, (http) => {
    Object.assign(http.call, { route: 'customize', kind });
    const reading = parseParent(operator, parseJson(bodyOf(http), MAX_VALUES), 'parent');
    noteObject(http.call, reading.metadata);
    return customize(operator, reading);
  });
  return [syncRoute, finalizeRoute, customizeRoute];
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
