import { STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import { KeelhookError } from '../kit/base/errors.ts';

/** For a TLS handshake, and then for the headers and body of a request. Both callers give up after as long. */
export const ARRIVAL_SECONDS = 10;

/** Why Node gave up on a connection, or `undefined` when the caller did and nobody is left to tell. */
export function clientError({ code }: { code?: string }): KeelhookError | undefined {
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT') {
    return new KeelhookError('RequestTimeout', `the request did not arrive within ${ARRIVAL_SECONDS} s`);
  }
  if (code === 'HPE_HEADER_OVERFLOW') return new KeelhookError('HeadersTooLarge', 'the headers are over 16 KiB');
  if (code?.startsWith('HPE_') !== true) return undefined;
  return new KeelhookError('MalformedRequest', `the request is not complete and valid HTTP: ${code}`);
}

/** There is no reply object at this level. */
export function writeRefusal(socket: Socket, { code, message, httpStatus }: KeelhookError): void {
  const body = JSON.stringify({ code, message });
  const head = [
    `HTTP/1.1 ${httpStatus} ${STATUS_CODES[httpStatus] ?? ''}`,
    'content-type: application/json',
    `content-length: ${body.length}`,
    'connection: close',
  ];
  socket.write(`${head.join('\r\n')}\r\n\r\n${body}`);
}
