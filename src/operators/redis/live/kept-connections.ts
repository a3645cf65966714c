// A connection that has stayed open still leads to the process that was checked, so it needs no read of the API server.
import type { Connection, Send } from './connection.ts';

export const MAX_KEPT = 1000;
/** A settled cluster is synced every 10 s, by any of Keelhook's replicas. */
const MAX_IDLE_MS = 45_000;
/** Then the pod, the login and the certificate are checked again. */
const MAX_AGE_MS = 300_000;

interface Kept {
  readonly connection: Connection;
  readonly endsAt: number;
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
export function keep(key: string, connection: Connection, endsAt = Date.now() + MAX_AGE_MS): void {
  if (idle.has(key) || idle.size >= MAX_KEPT || Date.now() >= endsAt) return connection.close();
  const timer = setTimeout(() => take(key)?.connection.close(), MAX_IDLE_MS).unref();
  idle.set(key, { connection, endsAt, timer });
}

/** `undefined` if there is no such connection, or it has failed and there is time to open another. */
export async function overKept<T>(
  key: string,
  signal: AbortSignal,
  work: (send: Send) => Promise<T>,
): Promise<{ result: T } | undefined> {
  const kept = take(key);
  if (kept === undefined) return undefined;
  try {
    const result = await kept.connection.use(signal, work);
    keep(key, kept.connection, kept.endsAt);
    return { result };
  } catch {
    signal.throwIfAborted();
    return undefined;
  }
}
