import { setMaxListeners } from 'node:events';
import { KeelhookError } from './errors.ts';

/** Fails after `milliseconds` even when `work` ignores its signal, so that no peer can hold a call open. */
export async function withDeadline<T>(milliseconds: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const expired = (): KeelhookError => new KeelhookError('DeadlineExceeded', 'no answer before the deadline');
  if (milliseconds <= 0) throw expired();
  const controller = new AbortController();
  // One call to each of many pods may share it, which Node would report as a leak.
  setMaxListeners(0, controller.signal);
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<never>((_resolve, reject) => {
    timer = setTimeout(() => {
      const error = expired();
      reject(error);
      controller.abort(error);
    }, milliseconds);
  });
  try {
    return await Promise.race([work(controller.signal), expiry]);
  } catch (error) {
    // Of several things done at once, the others would go on after one has failed.
    controller.abort();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
