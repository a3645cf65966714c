import { STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import Fastify, { type FastifyInstance } from 'fastify';
import { KeelhookError } from '../kit/base/errors.ts';
import type { TlsFiles } from '../pki/pem-files.ts';
import { ARRIVAL_MS, arrivalTimeout } from './body-reader.ts';
import type { Runtime } from './calls.ts';

const ARRIVAL = { headersTimeout: ARRIVAL_MS, connectionsCheckingInterval: 500 };
const MAX_CONNECTIONS = 2048;

/** A fastify instance of our own, with the limits on connections and no routes. */
export function createApp(runtime: Runtime, tls?: TlsFiles): FastifyInstance {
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
    // Registering routes waits for nothing, so it needs no timer.
    pluginTimeout: 0,
    // No route has a schema, and fastify would load two compilers for them.
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
  }) as FastifyInstance;
  app.server.maxConnections = MAX_CONNECTIONS;
  return app;
}

function noCompiler(): never {
  throw new KeelhookError('Internal', 'a route may not have a schema');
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

/** Why Node gave up on a connection, or `undefined` when the caller did and nobody is left to tell. */
function clientError({ code }: { code?: string }): KeelhookError | undefined {
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT') return arrivalTimeout();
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
