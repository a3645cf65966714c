// The sizes that the spec leaves open. No JVM in these images reads cgroup v2, so each would size itself by the node.
import { INITIAL_HEAP, isBelow, jvmOption, jvmSize, MAX_HEAP, quantityValue } from '../../../kit/index.ts';
import { BOOKIE, CONTROLLER, SEGMENT_STORE } from '../names.ts';
import { CACHE_SIZE } from '../options.ts';
import type { Role, Topology } from '../topology.ts';
import { givenArguments, propertyOf } from './given.ts';

const MIB = 2 ** 20;
const DIRECT = /^-XX:MaxDirectMemorySize=/;
const PRAVEGA_CACHE = 4096 * MIB;
/** Beside the cache, for network buffers. */
const LEAST_SPARE = 64 * MIB;

/** In bytes. A size that cannot be read, as when it names a variable, is NaN. */
export interface Memory {
  /** Ours, for what the spec does not set. */
  readonly flags: readonly string[];
  readonly heap: number;
  readonly direct: number;
  /** As the spec gives it, where Pravega checks it. */
  readonly cache?: number;
}

/** Such a segment store exits unless limit > heap + direct memory, and direct memory > cache. */
export function checksMemory({ component }: Role, version: string): boolean {
  return component === SEGMENT_STORE && !isBelow(version, '0.11.0');
}

/** What the spec says, in bytes. A limit of zero is none. */
interface Given {
  readonly limit: number;
  readonly initial?: number;
  readonly max?: number;
  readonly share?: number;
  readonly direct?: number;
  readonly cache?: number;
}

export function memoryOf(topology: Topology, role: Role, version: string): Memory {
  const isChecked = checksMemory(role, version);
  const given = givenSizes(topology, role, version);
  const { limit, max, direct, cache = 0 } = given;
  const offHeap = topology.isAlpha ? 0 : (direct ?? (isChecked ? Math.max(limit / 2, cache) : 0));
  const start = defaultInitialHeap(topology, role, version);
  const heap = max ?? defaultHeap(given, start, offHeap < limit ? limit - offHeap : limit);
  if (max === undefined && !(heap >= 2 * MIB && heap < limit)) return { flags: [], heap, direct: direct ?? heap };
  const flags = heapFlags(given, heap, start);
  return isChecked ? withCache(given, heap, flags) : { flags, heap, direct: direct ?? heap };
}

function givenSizes(topology: Topology, role: Role, version: string): Given {
  const words = givenArguments(topology, role.component, version).map(({ text }) => text);
  const [initial, max, direct] = [INITIAL_HEAP, MAX_HEAP, DIRECT].map((name) => bytesOf(jvmOption(words, name)));
  const limit = quantityValue(role.resources.limits?.memory ?? '0');
  const cache = checksMemory(role, version) ? propertyOf(topology, SEGMENT_STORE, CACHE_SIZE) : undefined;
  return { limit, initial, max, direct, share: askedShare(words, limit), cache: bytesOf(cache?.value) };
}

/** At least the initial size, to which a JVM would raise its own maximum. */
function defaultHeap({ initial, share }: Given, start: number, room: number): number {
  return Math.max(initial ?? (start < room ? start : 0), wholeMib(share ?? room / 2));
}

function heapFlags({ initial, max }: Given, heap: number, start: number): string[] {
  return [
    ...(initial === undefined && heap < start ? [`-Xms${size(heap)}`] : []),
    ...(max === undefined ? [`-Xmx${size(heap)}`] : []),
  ];
}

function withCache({ limit, max, direct, cache }: Given, heap: number, ofHeap: readonly string[]): Memory {
  // Unless it is set, direct memory is as large as the heap.
  const isDirectOurs = direct === undefined && heap < limit && (max === undefined || max <= (cache ?? PRAVEGA_CACHE));
  const total = isDirectOurs ? directMemory(limit - heap, cache) : (direct ?? heap);
  const flags = [
    ...ofHeap,
    ...(isDirectOurs && total > 0 ? [`-XX:MaxDirectMemorySize=${size(total)}`] : []),
    ...(cache === undefined && total <= PRAVEGA_CACHE ? [`-D${CACHE_SIZE[1]}=${wholeMib(total / 2)}`] : []),
  ];
  return { flags, heap, direct: total, cache };
}

/** From our own flags in v1alpha1, and else from the image's start script. */
function defaultInitialHeap({ isAlpha }: Topology, { component }: Role, version: string): number {
  if (component === BOOKIE && isBelow(version, '0.5.0')) return 0;
  const [ofController, ofOthers] = isAlpha ? [512, 1024] : [128, 512];
  return (component === CONTROLLER ? ofController : ofOthers) * MIB;
}

/** An -Xmx overrides these flags, so it must say what they say. */
function askedShare(words: readonly string[], limit: number): number | undefined {
  const percent = jvmOption(words, /^-XX:MaxRAMPercentage=/);
  const fraction = jvmOption(words, /^-XX:MaxRAMFraction=/);
  const memory = bytesOf(jvmOption(words, /^-XX:MaxRAM=/));
  if ((percent ?? fraction ?? memory) === undefined) return undefined;
  return (memory ?? limit) * (percent === undefined ? 1 / Number(fraction ?? 4) : Number(percent) / 100);
}

function directMemory(room: number, cache = 0): number {
  return wholeMib(Math.max((room * 2) / 3, cache + Math.max(LEAST_SPARE, (room - cache) / 2)));
}

function bytesOf(text: string | undefined): number | undefined {
  return text === undefined ? undefined : Number(jvmSize(text));
}

function wholeMib(bytes: number): number {
  return Math.floor(bytes / MIB) * MIB;
}

function size(bytes: number): string {
  return bytes % MIB === 0 ? `${bytes / MIB}m` : String(bytes);
}
