import { STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import Fastify, { type FastifyBaseLogger, type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import { KeelhookError, safeMessage, stackFrames } from '../kit/base/errors.ts';
import { toJson } from '../kit/base/exact-json.ts';
import { valueAt } from '../kit/base/json.ts';
import type { Operator } from '../kit/contract/operator.ts';
import type { Cluster } from '../kit/kube/cluster.ts';
import type { Metadata } from '../kit/kube/objects.ts';
import type { TlsFiles } from '../pki/pem-files.ts';
import { BodyReader } from './body-reader.ts';
import type { Metrics } from './metrics.ts';

/** What the three listeners share. */
export interface Runtime {
  readonly logger: FastifyBaseLogger;
  readonly metrics: Metrics;
  /** True from the moment that a shutdown begins. */
  isDraining: boolean;
}

/** What the admission and the hook listener both take. */
export interface ListenerOptions {
  readonly operators: readonly Operator[];
  readonly cluster?: Cluster;
  readonly tls?: TlsFiles;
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
    response: FastifyReply['raw'];
  }
}

export interface AppOptions {
  readonly bodyLimit: number;
  /** For all the large bodies whose calls are under way. By default there is room for four. */
  readonly bytesAtOnce?: number;
  readonly tls?: TlsFiles;
  /** Completes "this port serves ...". */
  readonly serves: string;
}

/** For a TLS handshake, and then for the headers and body of a request. Both callers give up after as long. */
const ARRIVAL_MS = 10_000;
const ARRIVAL = { headersTimeout: ARRIVAL_MS, connectionsCheckingInterval: 500 };
const MAX_CONNECTIONS = 2048;
/** As long as a name can be. */
const MAX_LOGGED_NAME_LENGTH = 253;

/** A fastify instance without the defaults that break admission or hooks. Bodies reach handlers as bytes. */
export function createApp(runtime: Runtime, options: AppOptions): FastifyInstance {
  const { bodyLimit, bytesAtOnce = 4 * bodyLimit, tls, serves } = options;
  const app = Fastify({
    ...(tls
      ? { https: { ...tls, ...ARRIVAL, handshakeTimeout: ARRIVAL_MS, minVersion: 'TLSv1.2' } }
      : { http: ARRIVAL }),
    // Go clients keep a connection for 90 s, and do not retry a POST that crosses our closing it.
    keepAliveTimeout: 120_000,
    requestTimeout: ARRIVAL_MS,
    // For a caller that does not read its answer. Node ends it after one whole period without progress.
    connectionTimeout: 2 * ARRIVAL_MS,
    clientErrorHandler: (error, socket) => dropConnection(runtime, error, socket),
    // Callers keep using a terminating pod's connections.
    return503OnClosing: false,
    // No route has a schema, and fastify would load two compilers for them.
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
  }) as FastifyInstance;
  app.server.maxConnections = MAX_CONNECTIONS;
  app.setReplySerializer((payload) => toJson(payload));

  // fastify's own parser refuses `__proto__`, which is a legal ConfigMap key, and curl labels YAML as a form.
  app.removeAllContentTypeParsers();
  const bodyReader = new BodyReader(bodyLimit, bytesAtOnce);
  app.addContentTypeParser('*', ({ raw, response }, _payload, done) => bodyReader.receive(raw, response, done));

  app.decorateRequest('call');
  app.decorateRequest('response');
  app.addHook('onRequest', (request, reply, done) => {
    request.call = { route: 'other', kind: '', outcome: 'ok' };
    request.response = reply.raw;
    request.raw.headers['content-type'] = undefined;
    if (runtime.isDraining) void reply.header('connection', 'close');
    done();
  });
  app.setNotFoundHandler(() => {
    throw new KeelhookError('NotFound', `no such route; this port serves ${serves}`);
  });
  app.setErrorHandler((error, request, reply) => {
    // After a refused body fastify would hang up, and a caller that is still sending would lose the answer.
    if (!runtime.isDraining) void reply.removeHeader('connection');
    sendError(explain(error), error, request, reply);
  });
  return app;
}

function noCompiler(): never {
  throw new KeelhookError('Internal', 'a route may not have a schema');
}

/** Logs and counts each call to this app, once it is answered. */
export function recordCalls(app: FastifyInstance, { logger, metrics }: Runtime): void {
  app.addHook('onResponse', ({ call }, { statusCode, elapsedTime }, done) => {
    metrics.record(call, elapsedTime / 1000);
    const line = { ...call, status: statusCode, ms: Math.round(elapsedTime * 10) / 10 };
    logger[statusCode >= 500 || call.outcome === 'Internal' ? 'error' : 'info'](line, 'call');
    done();
  });
}

export function noteObject({ call }: FastifyRequest, { namespace, name, uid }: Partial<Metadata>): void {
  Object.assign(call, { namespace: clipped(namespace), name: clipped(name), uid: clipped(uid) });
}

/** A caller's text as the log may hold it. */
function clipped(text: string | undefined): string | undefined {
  return text !== undefined && text.length > MAX_LOGGED_NAME_LENGTH
    ? `${text.slice(0, MAX_LOGGED_NAME_LENGTH)}...`
    : text;
}

function dropConnection({ logger, metrics }: Runtime, error: { code?: string }, socket: Socket): void {
  const refusal = clientError(error);
  // A connection on which nothing was ever sent is a spare in some client's pool.
  if (refusal !== undefined && socket.bytesRead > 0) {
    const call = { route: 'other', kind: '', outcome: refusal.code };
    metrics.record(call, 0);
    logger.info({ ...call, error: refusal.message, status: refusal.httpStatus }, 'call');
  }
  if (refusal !== undefined && socket.writable) writeRefusal(socket, refusal);
  socket.destroy();
}

function explain(error: unknown): KeelhookError {
  if (error instanceof KeelhookError) return error;
  const status = valueAt(error, ['statusCode']);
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

/** Why Node gave up on a connection, or `undefined` when the caller did and nobody is left to tell. */
function clientError({ code }: { code?: string }): KeelhookError | undefined {
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT') {
    return new KeelhookError('RequestTimeout', `the request did not arrive within ${ARRIVAL_MS / 1000} s`);
  }
  if (code === 'HPE_HEADER_OVERFLOW') return new KeelhookError('HeadersTooLarge', 'the headers are over 16 KiB');
  if (code?.startsWith('HPE_') !== true) return undefined;
  return new KeelhookError('MalformedRequest', `the request is not complete and valid HTTP: ${code}`);
}

/** There is no reply object at this level. */
function writeRefusal(socket: Socket, { code, message, httpStatus }: KeelhookError): void {
  const body = JSON.stringify({ code, message });
  const head = [
    `HTTP/1.1 ${httpStatus} ${STATUS_CODES[httpStatus] ?? ''}`,
    'content-type: application/json',
    `content-length: ${body.length}`,
    'connection: close',
  ];
  socket.write(`${head.join('\r\n')}\r\n\r\n${body}`);
}
