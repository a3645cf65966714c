// Calls that arrive together are worked on together. Taking turns with TLS and the kernel for each one, our code would
// find the processor's caches cold every time.
import { SMALL_BODY_BYTES } from './body-reader.ts';

/** So many bodies may then be in memory in parsed form, where each can take fifty times its size. */
const MAX_BATCH = 16;

let batch: (() => void)[] | undefined;

/** Resolves once the event loop has read what else has arrived. No timer is involved, so a lone call does not wait. */
export function inBatch(body: Buffer): Buffer | Promise<Buffer> {
  if (body.length > SMALL_BODY_BYTES) return body;
  if (batch === undefined || batch.length === MAX_BATCH) setImmediate(release, (batch = []));
  return new Promise((resolve) => batch?.push(() => resolve(body)));
}

function release(calls: (() => void)[]): void {
  if (batch === calls) batch = undefined;
  for (const proceed of calls) proceed();
}
