// What every route has in common. All of it is set on a fastify scope, which may be a part of somebody else's app.
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { KeelhookError, safeMessage, stackFrames } from '../kit/base/errors.ts';
import { toJson } from '../kit/base/exact-json.ts';
import { valueAt } from '../kit/base/json.ts';
import type { Metadata } from '../kit/kube/objects.ts';
import type { BearerCheck } from '../pki/tokens.ts';
import { BodyReader } from './body-reader.ts';
import type { Logger } from './logger.ts';
import type { Metrics } from './metrics.ts';

/** What all routes share. */
export interface Runtime {
  readonly logger: Logger;
  readonly metrics: Metrics;
  /** True from the moment that a shutdown begins. */
  isDraining: boolean;
  /** Requests come from a server that is not ours, and that may wait for a body for ever. */
  readonly isEmbedded?: boolean;
}

/** What a handler learns of its call, for the one log line and the metrics. Never any content of an object. */
export interface CallRecord {
  route: string;
  /** One of our kinds, or empty: it becomes a label, which callers must not be able to multiply. */
  kind: string;
  outcome: string;
  [detail: string]: unknown;
}

export interface BodyLimits {
  readonly bodyLimit: number;
  /** For all the large bodies whose calls are under way. By default there is room for four. */
  readonly bytesAtOnce?: number;
}

/** Leaving a route open takes saying so. `unset` is a server that was given no token, and so accepts none. */
export type TokenCheck = BearerCheck | 'none' | 'unset';

interface Exchange {
  readonly call: CallRecord;
  readonly reply: FastifyReply;
  readonly start: number;
}

/** As long as a name can be. */
const MAX_LOGGED_NAME_LENGTH = 253;
const NO_ROUTE = 'other';

/** Not a decoration of the request, whose name the app around us might use too. */
const exchanges = new WeakMap<FastifyRequest, Exchange>();

export function callOf(request: FastifyRequest): CallRecord {
  return (exchanges.get(request) as Exchange).call;
}

/** Replaces those of fastify's defaults that break admission or hooks. Bodies reach handlers as bytes. */
export function prepareScope(scope: FastifyInstance, runtime: Runtime, limits: BodyLimits): void {
  const { bodyLimit, bytesAtOnce = 4 * bodyLimit } = limits;
  scope.setReplySerializer((payload) => toJson(payload));
  scope.addHook('onRequest', (request, reply, done) => {
    exchanges.set(request, { call: { route: NO_ROUTE, kind: '', outcome: 'ok' }, reply, start: performance.now() });
    // With no type at all, fastify would take a body of unknown length for none, unless it came in HTTP/1 chunks.
    request.raw.headers['content-type'] = 'application/octet-stream';
    if (runtime.isDraining) void reply.header('connection', 'close');
    done();
  });

  // fastify's own parser refuses `__proto__`, which is a legal ConfigMap key, and curl labels YAML as a form.
  scope.removeAllContentTypeParsers();
  const bodyReader = new BodyReader(bodyLimit, bytesAtOnce, runtime.isEmbedded === true);
  scope.addContentTypeParser('*', (request, payload, done) => {
    if (request.is404) done(null);
    else bodyReader.receive(payload, (exchanges.get(request) as Exchange).reply.raw, done);
  });

  scope.setErrorHandler((error, request, reply) => {
    const call = exchanges.get(request)?.call;
    const isOurs = error instanceof KeelhookError || call?.route !== NO_ROUTE || runtime.isEmbedded !== true;
    // What a hook of the app around us threw is for that app's error handler.
    if (call === undefined || !isOurs) throw error;
    const explained = explain(error);
    // After a refused body fastify would hang up, and a caller that is still sending would lose the answer.
    if (!runtime.isDraining && explained.code !== 'RequestTimeout') void reply.removeHeader('connection');
    const stack = explained.code === 'Internal' ? stackFrames(error) : undefined;
    Object.assign(call, { outcome: explained.code, error: explained.message, stack });
    sendError(explained, reply);
  });
}

/** Logs and counts each call before its answer leaves, since a function platform then freezes the process. */
export function recordCalls(scope: FastifyInstance, { logger, metrics }: Runtime): void {
  scope.addHook('onSend', (request, { statusCode }, _payload, done) => {
    const { call, start = 0 } = exchanges.get(request) ?? {};
    // Otherwise a hook of the app around us has answered in our place.
    if (call !== undefined && (call.route !== NO_ROUTE || call.outcome !== 'ok')) {
      const elapsed = performance.now() - start;
      metrics.record(call, elapsed / 1000);
      const line = { ...call, status: statusCode, ms: Math.round(elapsed * 10) / 10 };
      logger[statusCode >= 500 || call.outcome === 'Internal' ? 'error' : 'info'](line, 'call');
    }
    done();
  });
}

/** Before any of the body is read. */
export function requireToken(scope: FastifyInstance, check: TokenCheck): void {
  if (check === 'none') return;
  const cause =
    check === 'unset' ? 'this server was given no token, so it accepts none' : 'the bearer token is missing or wrong';
  scope.addHook('onRequest', ({ headers }, _reply, done) => {
    if (check !== 'unset' && check(headers.authorization)) done();
    else done(new KeelhookError('Unauthorized', cause));
  });
}

/** A handler. `serves` completes "this port serves ...". */
export function notFound(serves: string): () => never {
  return () => {
    throw new KeelhookError('NotFound', `no such route; this port serves ${serves}`);
  };
}

export function noteObject(call: CallRecord, { namespace, name, uid }: Partial<Metadata>): void {
  Object.assign(call, { namespace: clipped(namespace), name: clipped(name), uid: clipped(uid) });
}

/** A caller's text as the log may hold it. */
function clipped(text: string | undefined): string | undefined {
  return text !== undefined && text.length > MAX_LOGGED_NAME_LENGTH
    ? `${text.slice(0, MAX_LOGGED_NAME_LENGTH)}...`
    : text;
}

function explain(error: unknown): KeelhookError {
  if (error instanceof KeelhookError) return error;
  const status = valueAt(error, ['statusCode']);
  if (status === 400) return new KeelhookError('MalformedRequest', `the request cannot be read: ${safeMessage(error)}`);
  // Metacontroller quotes this body in an Event.
  return new KeelhookError('Internal', `${safeMessage(error)}; the log says where`);
}

function sendError({ code, message, httpStatus }: KeelhookError, reply: FastifyReply): void {
  // Without this header Metacontroller would retry at once.
  if (code === 'StaleRequest') void reply.header('retry-after', '1');
  if (code === 'Unauthorized') void reply.header('www-authenticate', 'Bearer');
  void reply.code(httpStatus).send({ code, message });
}
