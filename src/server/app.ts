import Fastify, { type FastifyBaseLogger, type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import { KeelhookError, safeMessage, stackFrames } from '../kit/errors.ts';
import { valueAt } from '../kit/json.ts';
import type { TlsFiles } from './credentials.ts';
import type { Metrics } from './metrics.ts';

/** What the three listeners share. */
export interface Runtime {
  readonly logger: FastifyBaseLogger;
  readonly metrics: Metrics;
  /** True from the moment that a shutdown begins. */
  isDraining: boolean;
}

/** What a handler learns of its call, for the one log line and the metrics. Never any content of an object. */
export interface CallRecord {
  route: string;
  /** One of our kinds, or empty: it becomes a label, which callers must not be able to multiply. */
  kind: string;
  outcome: string;
  [detail: string]: unknown;
}

declare module 'fastify' {
  interface FastifyRequest {
    call: CallRecord;
  }
}

export interface AppOptions {
  readonly bodyLimit: number;
  readonly tls?: TlsFiles;
  /** Completes "this port serves ...". */
  readonly serves: string;
}

/** A fastify instance without the defaults that break admission or hooks. Bodies reach handlers as bytes. */
export function createApp(runtime: Runtime, { bodyLimit, tls, serves }: AppOptions): FastifyInstance {
  const app = Fastify({
    ...(tls && { https: { ...tls, minVersion: 'TLSv1.2' } }),
    bodyLimit,
    // Go clients keep a connection for 90 s, and do not retry a POST that crosses our closing it.
    keepAliveTimeout: 120_000,
    requestTimeout: 30_000,
    // Callers keep using a terminating pod's connections.
    return503OnClosing: false,
  }) as FastifyInstance;

  // fastify's own parser refuses `__proto__`, which is a legal ConfigMap key, and curl labels YAML as a form.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));

  app.decorateRequest('call');
  app.addHook('onRequest', (request, reply, done) => {
    request.call = { route: 'other', kind: '', outcome: 'ok' };
    delete request.raw.headers['content-type'];
    if (runtime.isDraining) void reply.header('connection', 'close');
    done();
  });
  app.setNotFoundHandler(() => {
    throw new KeelhookError('NotFound', `no such route; this port serves ${serves}`);
  });
  app.setErrorHandler((error, request, reply) => sendError(explain(error, bodyLimit), error, request, reply));
  return app;
}

/** Logs and counts each call to this app, once it is answered. */
export function recordCalls(app: FastifyInstance, { logger, metrics }: Runtime): void {
  app.addHook('onResponse', ({ call }, { statusCode, elapsedTime }, done) => {
    metrics.record(call, elapsedTime / 1000);
    const line = { ...call, status: statusCode, ms: Math.round(elapsedTime * 10) / 10 };
    logger[statusCode >= 500 ? 'error' : 'info'](line, 'call');
    done();
  });
}

function explain(error: unknown, bodyLimit: number): KeelhookError {
  if (error instanceof KeelhookError) return error;
  const status = valueAt(error, ['statusCode']);
  if (status === 413) return new KeelhookError('BodyTooLarge', `the body is over ${bodyLimit / 2 ** 20} MiB`);
  if (status === 400) return new KeelhookError('MalformedRequest', `the request cannot be read: ${safeMessage(error)}`);
  // Metacontroller quotes this body in an Event.
  return new KeelhookError('Internal', `${safeMessage(error)}; the log says where`);
}

function sendError(error: KeelhookError, cause: unknown, request: FastifyRequest, reply: FastifyReply): void {
  const { code, message, httpStatus } = error;
  const stack = code === 'Internal' ? stackFrames(cause) : undefined;
  request.call = { ...request.call, outcome: code, error: message, stack };
  // Without this header Metacontroller would retry at once.
  if (code === 'StaleRequest') void reply.header('retry-after', '1');
  if (code === 'Unauthorized') void reply.header('www-authenticate', 'Bearer');
  void reply.code(httpStatus).send({ code, message });
}
