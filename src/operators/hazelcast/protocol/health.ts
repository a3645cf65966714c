// A member's health check, over HTTP. The client protocol tells whether the cluster is safe only up to a minute late.
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { parseOrNothing, type Protocol, valueAt } from '../../../kit/index.ts';
import { ProtocolError } from './frames.ts';

export interface Health {
  /** The member is active, no partition is moving, and the backups of its own are in sync. */
  readonly isSafe: boolean;
  /** How many members it counts. */
  readonly clusterSize: number;
}

interface Address {
  readonly host: string;
  readonly port: number;
}

const MAX_ANSWER_BYTES = 4096;

export const HEALTH_PROTOCOL: Protocol<Address, Health> = {
  name: 'hazelcast-health',
  open: async (address, signal, use) => use(await readHealth(address, signal)),
};

async function readHealth(address: Address, signal: AbortSignal): Promise<Health> {
  const request = get({ ...address, path: '/hazelcast/health', agent: false, signal });
  // An error also fails the wait or the read, which is where it is handled.
  request.on('error', () => undefined);
  try {
    const [response] = (await once(request, 'response', { signal })) as [IncomingMessage];
    if (response.statusCode !== 200) throw new ProtocolError(`the answer has the status ${response.statusCode ?? 0}`);
    let body = Buffer.alloc(0);
    for await (const chunk of response) {
      body = Buffer.concat([body, chunk as Buffer]);
      if (body.length > MAX_ANSWER_BYTES) throw new ProtocolError('the answer is too large');
    }
    return healthIn(parseOrNothing(body.toString()));
  } catch (error) {
    const isMalformed = String(valueAt(error, ['code'])).startsWith('HPE_');
    throw isMalformed ? new ProtocolError('the answer is not HTTP') : error;
  } finally {
    request.destroy();
  }
}

function healthIn(answer: unknown): Health {
  const [state, isSafe, clusterSize] = ['nodeState', 'clusterSafe', 'clusterSize'].map((key) => valueAt(answer, [key]));
  if (typeof isSafe !== 'boolean' || typeof clusterSize !== 'number') {
    throw new ProtocolError('the answer is not that of a health check');
  }
  return { isSafe: isSafe && state === 'ACTIVE', clusterSize };
}
