// A connection that has stayed open still leads to the process that was checked, so it needs no read of the API server.
import type { Connection, Send } from './connection.ts';

const MAX_KEPT = 1000;
/** A settled cluster is synced at least every 10 s, by any of Keelhook's replicas. */
const MAX_IDLE_MS = 45_000;
/** Then the pod, the login and the certificate are checked again. */
const MAX_AGE_MS = 300_000;

interface Kept {
  readonly connection: Connection;
  readonly openedAt: Date;
  readonly timer: NodeJS.Timeout;
}

const idle = new Map<string, Kept>();

/** A connection is out of the map while it is in use, so two calls never share one. */
function take(key: string): Kept | undefined {
  const kept = idle.get(key);
  idle.delete(key);
  clearTimeout(kept?.timer);
  return kept;
}

/** When there is no room, the new one goes: clusters are synced in a cycle, so the oldest is the next to be needed. */
export function keep(key: string, connection: Connection, openedAt: Date): void {
  if (idle.has(key) || idle.size >= MAX_KEPT) {
    connection.close();
    return;
  }
  const timer = setTimeout(() => take(key)?.connection.close(), MAX_IDLE_MS).unref();
  idle.set(key, { connection, openedAt, timer });
}

/** `undefined` if there is no such connection, it is too old, or it has failed and there is time to open another. */
export async function overKept<T>(
  key: string,
  now: Date,
  signal: AbortSignal,
  work: (send: Send) => Promise<T>,
): Promise<{ result: T } | undefined> {
  const kept = take(key);
  if (kept === undefined || now.getTime() - kept.openedAt.getTime() >= MAX_AGE_MS) {
    kept?.connection.close();
    return undefined;
  }
  try {
    const result = await kept.connection.use(signal, work);
    keep(key, kept.connection, kept.openedAt);
    return { result };
  } catch {
    signal.throwIfAborted();
    return undefined;
  }
}
