import { type ConnectionOptions, createSecureContext, type SecureContext } from 'node:tls';
import { isBug, KeelhookError, type Protocol } from '../../../kit/index.ts';
import type { Credentials } from '../shared/certificates.ts';

/** Sends one command. An error reply is thrown, with only its first word: the rest may quote our arguments. */
export type Send = (...command: (string | Buffer)[]) => Promise<unknown>;

export class ReplyError extends KeelhookError {
  readonly word: string;
  readonly #reply: string;

  constructor(command: string, reply: string) {
    const word = reply.startsWith('ERR No such master')
      ? 'NOMASTER'
      : (/^[A-Z]{2,20}\b/.exec(reply)?.[0] ?? 'an error');
    super('ClusterUnavailable', `${command} was answered with ${word}`);
    this.word = word;
    this.#reply = reply;
  }

  /** Only for a command that held no password. */
  get reply(): string {
    return this.#reply;
  }
}

export interface Endpoint {
  readonly host: string;
  readonly port: number;
  readonly tls?: Credentials;
}

/** It never reconnects, as another pod may have the IP by then. */
export interface Connection {
  /** If `work` fails, or `signal` aborts meanwhile, the connection is closed. */
  use<T>(signal: AbortSignal, work: (send: Send) => Promise<T>): Promise<T>;
  close(): void;
}

export const REDIS_PROTOCOL: Protocol<Endpoint, Send> = {
  name: 'redis',
  async open(endpoint, signal, work) {
    const connection = await connectionTo(endpoint);
    return connection.use(signal, work).finally(() => connection.close());
  },
};

/** Making one costs more than the handshake, and a call may connect to a hundred pods. */
const contexts = new WeakMap<Credentials, SecureContext>();

function secureOptions(credentials: Credentials): ConnectionOptions & { tls: true } {
  const { cert, key, ca } = credentials;
  const secureContext = contexts.get(credentials) ?? createSecureContext({ cert, key, ca });
  contexts.set(credentials, secureContext);
  // Like the servers, it checks the chain and not the name: a certificate is for the Services, and this is a pod's IP.
  return { tls: true, secureContext, checkServerIdentity: () => undefined };
}

/** It dials when it is first used. */
export async function connectionTo({ host, port, tls }: Endpoint): Promise<Connection> {
  const { ErrorReply, RedisClient } = await import('@redis/client');
  const life = new AbortController();
  const plain = { host, port, reconnectStrategy: false as const, signal: life.signal };
  // `createClient` would attach every command anew for each host, which blocks for about 50 ms.
  const client = new RedisClient({
    RESP: 2,
    socket: tls ? { ...plain, ...secureOptions(tls) } : plain,
    disableClientInfo: true,
    maintNotifications: 'disabled',
  });
  // Each failure also rejects the call that meets it.
  client.on('error', () => undefined);
  const send: Send = async (...command) => {
    try {
      return await client.sendCommand(command);
    } catch (error) {
      if (error instanceof ErrorReply) throw new ReplyError(String(command[0]), error.message);
      return lost(error);
    }
  };
  const abort = (): void => life.abort();
  const close = (): void => {
    if (client.isOpen) client.destroy();
  };
  let dialled: Promise<unknown> | undefined;
  return {
    close,
    async use(signal, work) {
      try {
        signal.throwIfAborted();
        signal.addEventListener('abort', abort);
        client.ref();
        await (dialled ??= client.connect().catch(lost));
        return await work(send);
      } catch (error) {
        close();
        throw error;
      } finally {
        signal.removeEventListener('abort', abort);
        // An idle connection must not keep the process from ending.
        client.unref();
      }
    },
  };
}

/** The client's own errors have no code, and would pass for bugs. */
function lost(error: unknown): never {
  throw isBug(error) ? new KeelhookError('ClusterUnavailable', 'the connection was lost') : error;
}
