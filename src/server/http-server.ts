import { createServer, type RequestListener, type Server, STATUS_CODES } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { Socket } from 'node:net';
import { KeelhookError } from '../kit/base/errors.ts';
import { NO_ROOTS, type TlsFiles } from '../pki/pem-files.ts';
import { inBatch } from './batch.ts';
import { ARRIVAL_MS, arrivalTimeout, bodySource } from './body-reader.ts';
import type { Runtime } from './calls.ts';
import type { Router } from './router.ts';

const TIMEOUTS = {
  headersTimeout: ARRIVAL_MS,
  requestTimeout: ARRIVAL_MS,
  connectionsCheckingInterval: 500,
  // Go clients keep a connection for 90 s, and do not retry a POST that crosses our closing it.
  keepAliveTimeout: 120_000,
};
const MAX_CONNECTIONS = 2048;

/** A server of our own, with the limits on connections. */
export function createHttpServer(runtime: Runtime, router: Router, tls?: TlsFiles): Server {
  const listener = requestListener(runtime, router);
  const server = tls
    ? createTlsServer(
        { ...NO_ROOTS, ...tls, ...TIMEOUTS, handshakeTimeout: ARRIVAL_MS, minVersion: 'TLSv1.2' },
        listener,
      )
    : createServer(TIMEOUTS, listener);
  // For a caller that does not read its answer. Node ends it after one whole period without progress.
  server.timeout = 2 * ARRIVAL_MS;
  server.maxConnections = MAX_CONNECTIONS;
  return server.on('clientError', (error: NodeJS.ErrnoException, socket: Socket) =>
    dropConnection(runtime, error, socket),
  );
}

export function requestListener(runtime: Runtime, router: Router): RequestListener {
  return (request, response) => {
    void router({
      method: request.method ?? '',
      url: request.url ?? '',
      authorization: request.headers.authorization,
      receive: (bodies) => bodies.receive(bodySource(request, response)).then(inBatch),
    }).then(({ status, headers, text }) => {
      // Callers keep using a terminating pod's connections.
      if (runtime.isDraining) headers.connection = 'close';
      response.writeHead(status, headers).end(text);
    });
  };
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

/** There is no response object at this level. */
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
