import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { KeelhookError } from '../kit/base/errors.ts';
import { MIB } from './body-reader.ts';

/** Of a heap of 256 MiB, the rest is for planning and answering. A larger heap may be half filled. */
const CEILING = Math.max(208 * MIB, getHeapStatistics().heap_size_limit / 2);
/** The pod is killed at 512 MiB, and bodies, long strings and the heap's spare pages count towards that as well. */
const RESIDENT_CEILING = CEILING + 224 * MIB;
/** One takes up to half a second. */
const MAX_COLLECTIONS = 3;

let collect: (() => void) | undefined;

function freeBytes(): number {
  return Math.min(CEILING - getHeapStatistics().used_heap_size, RESIDENT_CEILING - process.memoryUsage.rss());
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
