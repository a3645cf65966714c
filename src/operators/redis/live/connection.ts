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

interface Endpoint {
  readonly host: string;
  readonly port: number;
  readonly tls?: Credentials;
}

export const REDIS_PROTOCOL: Protocol<Endpoint, Send> = { name: 'redis', open };

/** One connection, closed when `use` ends or `signal` aborts. It never reconnects, as another pod may have the IP by then. */
async function open<T>(
  { host, port, tls }: Endpoint,
  signal: AbortSignal,
  use: (send: Send) => Promise<T>,
): Promise<T> {
  const { ErrorReply, RedisClient } = await import('@redis/client');
  signal.throwIfAborted();
  const plain = { host, port, reconnectStrategy: false as const, signal };
  // Like the servers, it checks the chain and not the name: a certificate is for the Services, and this is a pod's IP.
  const secure = tls && {
    tls: true as const,
    cert: tls.cert,
    key: tls.key,
    ca: tls.ca,
    checkServerIdentity: () => undefined,
  };
  // `createClient` would attach every command anew for each host, which blocks for about 50 ms.
  const client = new RedisClient({
    RESP: 2,
    socket: secure ? { ...plain, ...secure } : plain,
    disableClientInfo: true,
    maintNotifications: 'disabled',
  });
  // Each failure also rejects the call that meets it.
  client.on('error', () => undefined);
  try {
    await client.connect().catch(lost);
    return await use(async (...command) => {
      try {
        return await client.sendCommand(command);
      } catch (error) {
        if (error instanceof ErrorReply) throw new ReplyError(String(command[0]), error.message);
        return lost(error);
      }
    });
  } finally {
    if (client.isOpen) client.destroy();
  }
}

/** The client's own errors have no code, and would pass for bugs. */
function lost(error: unknown): never {
  throw isBug(error) ? new KeelhookError('ClusterUnavailable', 'the connection was lost') : error;
}
