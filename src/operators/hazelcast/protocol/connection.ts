import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { addAbortSignal } from 'node:stream';
import { connect as connectTls, type ConnectionOptions } from 'node:tls';
import { type Protocol, withDeadline } from '../../../kit/index.ts';
import { FLAGS, hasFlag, type Message, MessageReader, ProtocolError } from './frames.ts';
import { authentication, encodeRequest, type Request } from './requests.ts';
import { ERROR_TYPE, headerOf, type MemberIdentity, readAuthentication, readError } from './responses.ts';

export type TlsMaterial = Pick<ConnectionOptions, 'ca' | 'cert' | 'key'>;

export interface Endpoint {
  readonly host: string;
  readonly port: number;
  readonly clusterName: string;
  readonly tls?: TlsMaterial;
}

export interface Session {
  readonly member: MemberIdentity;
  /** One at a time. Fails when the member answers with an error. */
  readonly ask: (request: Request) => Promise<Message>;
}

const PREAMBLE = 'CP2';
const CONNECT_DEADLINE_MS = 2000;

export const HAZELCAST_PROTOCOL: Protocol<Endpoint, Session> = { name: 'hazelcast', open: withSession };

/** Authenticates, runs `work`, and closes. Aborting `signal` ends any wait. */
export async function withSession<T>(
  endpoint: Endpoint,
  signal: AbortSignal,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const socket = addAbortSignal(signal, dial(endpoint));
  // An error also fails the next read, which is where it is handled.
  socket.on('error', () => undefined);
  try {
    await withDeadline(CONNECT_DEADLINE_MS, () => once(socket, endpoint.tls ? 'secureConnect' : 'connect'));
    socket.write(PREAMBLE);
    const ask = asker(socket);
    const hello = authentication(endpoint.clusterName, { uuid: randomUUID(), name: 'keelhook' });
    return await work({ member: readAuthentication(await ask(hello)), ask });
  } finally {
    socket.destroy();
  }
}

function dial({ host, port, tls }: Endpoint): Socket {
  if (tls === undefined) return connect({ host, port, noDelay: true });
  // Members share one certificate, which names no pod IP and may come without its issuer. The chain is still checked.
  return connectTls({ host, port, ...tls, allowPartialTrustChain: true, checkServerIdentity: () => undefined });
}

async function* messagesFrom(socket: Socket): AsyncGenerator<Message, void> {
  const reader = new MessageReader();
  for await (const chunk of socket) yield* reader.read(chunk as Buffer);
}

function asker(socket: Socket): Session['ask'] {
  const messages = messagesFrom(socket);
  let lastId = 0;
  return async (request) => {
    const id = ++lastId;
    socket.write(encodeRequest(request, id));
    for (;;) {
      const { done, value: message } = await messages.next();
      if (done) throw new ProtocolError('the member closed the connection');
      if (hasFlag(message[0], FLAGS.event)) continue;
      const { type, correlationId } = headerOf(message);
      if (correlationId !== BigInt(id)) continue;
      if (type === request.type + 1) return message;
      throw type === ERROR_TYPE ? readError(message) : new ProtocolError('the answer is of another type');
    }
  };
}
