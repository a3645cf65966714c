// A server that speaks just enough of a member's protocol to misbehave on request.
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import { encodeMessage, FLAGS, marker, MessageReader } from '#dist/operators/hazelcast/protocol/frames.js';

const AUTHENTICATION = 0x100;

const frame = (payload) => ({ flags: 0, payload: Buffer.from(payload) });
const nested = (...frames) => [marker(FLAGS.begin), ...frames, marker(FLAGS.end)];
const int32 = (value) => Buffer.from(Int32Array.of(value).buffer);
const uuidBytes = (digit) => Buffer.concat([Buffer.of(0), Buffer.alloc(16, digit * 0x11)]);

/** The UUID of a fake member, or of its cluster, is one digit over and over. */
export const uuidOf = (digit) => [8, 4, 4, 4, 12].map((length) => String(digit).repeat(length)).join('-');

export function response(type, id, { fixed = [], frames = [], flags = 0 } = {}) {
  const payload = Buffer.concat([int32(type), int32(id), int32(0), Buffer.of(0), ...fixed]);
  return encodeMessage([{ flags: FLAGS.unfragmented | flags, payload }, ...frames]);
}

export function welcome({ status = 0, member = 1, cluster = 9, version = '5.4.0' } = {}) {
  const fixed = [Buffer.of(status), uuidBytes(member), Buffer.of(1), int32(271), uuidBytes(cluster), Buffer.of(0)];
  const address = nested(frame(int32(5701)), frame('127.0.0.1'));
  return response(AUTHENTICATION + 1, 1, { fixed, frames: [...address, frame(version), frame('from the future')] });
}

/** Each cause is `[code, class name, text]`. */
export function errorResponse(id, ...causes) {
  const stack = nested(...nested(frame(int32(12)), frame('Class'), frame('method'), marker(FLAGS.null)));
  const holders = causes.flatMap(([code, name, text]) =>
    nested(frame(int32(code)), frame(name), text === null ? marker(FLAGS.null) : frame(text), ...stack),
  );
  return response(0, id, { frames: nested(...holders) });
}

/** Listens until `t` ends. */
export async function listen(t, onSocket, { host = '127.0.0.1', port = 0, tls } = {}) {
  const sockets = new Set();
  const accept = (socket) => {
    sockets.add(socket.setNoDelay().on('error', () => {}));
    onSocket(socket);
  };
  const server = tls ? createTlsServer(tls, accept) : createServer(accept);
  await once(server.listen(port, host), 'listening');
  t.teardown(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return server.address().port;
}

/** A member's health check, which answers what the result's `answer` holds. */
export async function fakeHealthCheck(t, answer) {
  const fake = { answer: { nodeState: 'ACTIVE', clusterSafe: true, ...answer } };
  const server = createHttpServer((_request, response) => response.end(JSON.stringify(fake.answer)));
  return Object.assign(fake, { port: await listen(t, (socket) => server.emit('connection', socket)) });
}

/** `answer(type, id)` gives the bytes for a request after authentication; by default a success. */
export async function fakeMember(t, { answer = (type, id) => response(type + 1, id), ...options } = {}) {
  const fake = { connections: 0, requests: [] };
  const serve = (socket) => {
    const reader = new MessageReader();
    let preamble = 'CP2'.length;
    fake.connections++;
    options.onConnect?.(socket);
    socket.on('data', (chunk) => {
      const bytes = chunk.subarray(preamble);
      preamble = Math.max(0, preamble - chunk.length);
      for (const [{ payload }] of reader.read(bytes)) {
        const [type, id] = [payload.readInt32LE(), payload.readInt32LE(4)];
        if (type !== AUTHENTICATION) fake.requests.push(type);
        socket.write(type === AUTHENTICATION ? welcome(options) : answer(type, id));
      }
    });
  };
  return Object.assign(fake, { port: await listen(t, serve, options) });
}
