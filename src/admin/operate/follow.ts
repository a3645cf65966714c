import { setTimeout as sleep } from 'node:timers/promises';
import { KeelhookError } from '../../kit/base/errors.ts';
import { ApiError } from '../../kit/kube/cluster.ts';

const POLL_MS = 500;

/** Where an operation stands. Each line is for the user. */
export type Progress = { readonly waiting: string } | { readonly done: string } | { readonly failed: string };

/** An operation that has been asked for. */
export interface Started {
  readonly announcement: string;
  readonly progress: () => Promise<Progress>;
}

/** Reports each change until the operation ends. A failure, or running out of time, is a `Denied` error. */
export async function follow({ progress }: Started, seconds: number, report: (line: string) => void): Promise<void> {
  const deadline = performance.now() + seconds * 1000;
  let last = '';
  for (;;) {
    const now = await progress().catch((error: unknown) => ({ waiting: passingCause(error) }));
    if ('done' in now) {
      report(now.done);
      return;
    }
    if ('failed' in now) throw new KeelhookError('Denied', now.failed);
    if (now.waiting !== last) report((last = now.waiting));
    if (performance.now() > deadline)
      throw new KeelhookError('Denied', `stopped waiting after ${seconds} s, but the request stands: ${last}`);
    await sleep(POLL_MS);
  }
}

/** Throws any error but that of an API server which may soon answer again. */
export function passingCause(error: unknown): string {
  const isRefusal = error instanceof ApiError && error.apiStatus < 500;
  if (error instanceof KeelhookError && !isRefusal && error.httpStatus >= 503) return error.message;
  throw error;
}
