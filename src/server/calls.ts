// What every route has in common, whoever carries the requests: our listeners, a fastify app or a Fetch handler.
import { KeelhookError, safeMessage, stackFrames } from '../kit/base/errors.ts';
import { valueAt } from '../kit/base/json.ts';
import type { Metadata } from '../kit/kube/objects.ts';
import type { BearerCheck } from '../pki/tokens.ts';
import type { BodyReader } from './body-reader.ts';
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

/** Leaving a route open takes saying so. `unset` is a server that was given no token, and so accepts none. */
export type TokenCheck = BearerCheck | 'none' | 'unset';

/** One request, and its answer but for the body. */
export interface Exchange {
  readonly call: CallRecord;
  readonly start: number;
  body: Buffer | undefined;
  status: number;
  readonly headers: Record<string, string | string[]>;
}

/** Gives the body of the answer, or a promise of it. Anything but a string is sent as JSON. */
export type Handle = (exchange: Exchange) => unknown;

export interface Route {
  readonly method: 'GET' | 'POST';
  /** One that ends in `/*` takes all below it that no other route does. */
  readonly path: string;
  readonly handle: Handle;
}

/** Routes with the same guards. */
export interface RouteGroup {
  readonly routes: readonly Route[];
  readonly tokens: TokenCheck;
  /** None where no route takes a body. */
  readonly bodies?: BodyReader;
  /** Probes and scrapes are neither logged nor counted. */
  readonly isRecorded: boolean;
}

export const JSON_TYPE = 'application/json; charset=utf-8';
export const NO_ROUTE = 'other';
/** As long as a name can be. */
const MAX_LOGGED_NAME_LENGTH = 253;

export function newExchange(): Exchange {
  const call = { route: NO_ROUTE, kind: '', outcome: 'ok' };
  return { call, start: performance.now(), body: undefined, status: 200, headers: {} };
}

/** Before any of the body is read. */
export function requireToken(check: TokenCheck, authorization: string | undefined): void {
  if (check === 'none') return;
  if (check === 'unset') throw new KeelhookError('Unauthorized', 'this server was given no token, so it accepts none');
  if (!check(authorization)) throw new KeelhookError('Unauthorized', 'the bearer token is missing or wrong');
}

/** Turns the exchange into a failure, and gives the body of its answer. */
export function refuse(exchange: Exchange, error: unknown): { code: string; message: string } {
  const { code, message, httpStatus } = explain(error);
  const stack = code === 'Internal' ? stackFrames(error) : undefined;
  Object.assign(exchange.call, { outcome: code, error: message, stack });
  exchange.status = httpStatus;
  // Without this header Metacontroller would retry at once.
  if (code === 'StaleRequest') exchange.headers['retry-after'] = '1';
  if (code === 'Unauthorized') exchange.headers['www-authenticate'] = 'Bearer';
  return { code, message };
}

/** Logs and counts a call. Do so before its answer leaves, since a function platform then freezes the process. */
export function recordCall({ logger, metrics }: Runtime, { call, start }: Exchange, status: number): void {
  const elapsed = performance.now() - start;
  metrics.record(call, elapsed / 1000);
  call.status = status;
  call.ms = Math.round(elapsed * 10) / 10;
  logger[status >= 500 || call.outcome === 'Internal' ? 'error' : 'info'](call, 'call');
}

/** A handler. `serves` completes "this port serves ...". */
export function notFound(serves: string): () => never {
  return () => {
    throw new KeelhookError('NotFound', `no such route; this port serves ${serves}`);
  };
}

export function noteObject(call: CallRecord, { namespace, name, uid }: Partial<Metadata>): void {
  call.namespace = clipped(namespace);
  call.name = clipped(name);
  call.uid = clipped(uid);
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
