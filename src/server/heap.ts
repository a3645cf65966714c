import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { KeelhookError } from '../kit/base/errors.ts';
import { MIB } from './body-reader.ts';

const CEILINGS = ceilingsFor(getHeapStatistics().heap_size_limit, process.constrainedMemory() || Infinity);
/** One takes up to half a second. */
const MAX_COLLECTIONS = 3;

let collect: (() => void) | undefined;

/**
 * The rest of the heap is for planning and answering, so a large one may be half filled. The pod is killed at its
 * limit, and bodies, long strings and the heap's spare pages count towards that as well.
 */
export function ceilingsFor(heapLimit: number, podLimit: number): { heap: number; resident: number } {
  const heap = Math.max(Math.min(208 * MIB, (heapLimit * 13) / 16), heapLimit / 2);
  return { heap, resident: Math.min(heap + 224 * MIB, (podLimit * 27) / 32) };
}

function freeBytes(): number {
  return Math.min(CEILINGS.heap - getHeapStatistics().used_heap_size, CEILINGS.resident - process.memoryUsage.rss());
}

function collectGarbage(): void {
  if (collect === undefined) {
    setFlagsFromString('--expose-gc');
    collect = runInNewContext('gc') as () => void;
  }
  collect();
}

/**
 * V8 ends the process when its heap is full. So a step that may take much of it calls the returned function first,
 * with the most that it can take, and is refused if that is not free. For one synchronous piece of work.
 */
export function heapGuard(): (bytes: number) => void {
  let free = 0;
  let collections = 0;
  return (bytes) => {
    if (bytes > free) free = freeBytes();
    // What counts as used may be the garbage of earlier calls, which nothing else would clear while all are refused.
    if (bytes > free && collections++ < MAX_COLLECTIONS) {
      collectGarbage();
      free = freeBytes();
    }
    if (bytes > free) throw new KeelhookError('Overloaded', 'there is not enough free memory to read this body');
    free -= bytes;
  };
}
