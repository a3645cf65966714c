// The server refuses to start unless query memory + headroom ≤ heap. Presto has a total between the two.
import {
  checkHeapInLimit,
  checkJvmArguments,
  type Finding,
  jvmSize,
  MAX_HEAP,
  type Path,
  problem,
  warning,
} from '../../../kit/index.ts';
import { JVM_FILE } from '../config/files.ts';
import { argumentsIn, heapBytes, heapSize, memoryBytes, setsHeap } from '../config/jvm.ts';
import { isReference, literal } from '../config/properties.ts';
import { formatBytes, MEBIBYTE, prestoBytes } from '../config/units.ts';
import { filePath, forEachRole, type Role, type Rule, type Topology } from '../topology.ts';
import { quoteValue } from './text.ts';

export const memoryRules: readonly Rule[] = [sizeSyntax, jvmOptions, heapInContainer, queryBelowTotal, poolsInHeap].map(
  forEachRole,
);

const QUERY = 'query.max-memory-per-node';
const TOTAL = 'query.max-total-memory-per-node';
const HEADROOM = 'memory.heap-headroom-per-node';
const SMALLEST_HEAP = 16 * MEBIBYTE;

function heapOf(role: Role): number | undefined {
  return heapBytes(role.files[JVM_FILE], role.spec.resources);
}

const PERCENTAGE = /^(100|\d{1,2}(?:\.\d+)?)%$/;

/** `undefined` when the property is set but cannot be read here. */
function sizeOf(role: Role, key: string, whenUnset?: number): number | undefined {
  const value = role.config.get(key);
  if (value === undefined) return whenUnset;
  const [percentage, heap] = [PERCENTAGE.exec(value)?.[1], heapOf(role)];
  return percentage && heap !== undefined ? Math.floor((heap * Number(percentage)) / 100) : prestoBytes(value);
}

function* sizeSyntax(role: Role, { distribution: { product, memory }, release }: Topology): Iterable<Finding> {
  const { hasTotal, percentagesSince } = memory;
  for (const key of hasTotal ? [QUERY, TOTAL, HEADROOM] : [QUERY, HEADROOM]) {
    const value = literal(role.config, key);
    if (value === undefined || prestoBytes(value) !== undefined) continue;
    const isPercentage = percentagesSince !== undefined && PERCENTAGE.test(value);
    if (isPercentage && release >= percentagesSince) continue;
    const why = isPercentage ? `: a percentage needs ${product} ${percentagesSince}` : '';
    const message = `${key} must be a size such as 512MB or 1.5GB, not ${quoteValue(value)}${why}`;
    yield problem(role.configPath, message, 'BadFormat');
  }
}

function* jvmOptions(role: Role): Iterable<Finding> {
  const path = filePath(role, JVM_FILE);
  const size = heapSize(role.files[JVM_FILE]);
  if (size !== undefined && !isReference(size) && jvmSize(size) === undefined) {
    yield problem(path, '-Xmx must be a size such as 512M or 4G, alone on its line', 'BadFormat');
    return;
  }
  const all = argumentsIn(role.files[JVM_FILE], role.spec.etcConfig?.[JVM_FILE], path);
  yield* checkJvmArguments(all);
  // The original operator's own sample has an -Xmx above its limit, so that only brings a warning.
  const withoutMax = all.filter(({ text }) => !MAX_HEAP.test(text));
  yield* checkHeapInLimit(withoutMax, role.spec.resources?.limits?.memory);
}

function* heapInContainer(role: Role): Iterable<Finding> {
  const [heap, limit] = [heapOf(role), memoryBytes(role.spec.resources, 'limits')];
  const resources: Path = [...role.path, 'resources'];
  if (limit === undefined)
    yield warning(resources, 'has no memory limit, so a large query can exhaust its node', 'AvailabilityRisk');
  if (heap === undefined) return;
  const isOurs = !setsHeap(role.spec.etcConfig?.[JVM_FILE]);
  if (isOurs && heap < SMALLEST_HEAP) {
    yield problem(
      resources,
      `the memory leaves a heap of ${formatBytes(heap)}; check its unit (m is thousandths, Mi is MiB)`,
    );
  }
  if (limit !== undefined && heap * 100 > limit * 85) {
    yield warning(
      filePath(role, JVM_FILE),
      `the ${formatBytes(heap)} heap is over 85% of the ${formatBytes(limit)} memory limit`,
      'AvailabilityRisk',
    );
  }
}

function* queryBelowTotal(role: Role, { distribution }: Topology): Iterable<Finding> {
  if (!distribution.memory.hasTotal) return;
  const [query, total] = [sizeOf(role, QUERY), sizeOf(role, TOTAL)];
  if (query !== undefined && total !== undefined && query > total) {
    yield problem(
      role.configPath,
      `${QUERY} (${formatBytes(query)}) is above ${TOTAL} (${formatBytes(total)})`,
      'Inconsistent',
    );
  }
}

function* poolsInHeap(role: Role, { distribution: { memory } }: Topology): Iterable<Finding> {
  const heap = heapOf(role);
  if (heap === undefined) return;
  const setsTotal = memory.hasTotal && role.config.has(TOTAL);
  const key = setsTotal ? TOTAL : QUERY;
  const [pool, headroom] = [
    sizeOf(role, key, Math.floor(heap * memory.queryShare)),
    sizeOf(role, HEADROOM, Math.floor(heap * 0.3)),
  ];
  if (pool === undefined || headroom === undefined) return;
  const excess = `plus ${HEADROOM} (${formatBytes(headroom)}) is above the ${formatBytes(heap)} heap`;
  if (pool + headroom > heap) {
    yield problem(role.configPath, `${key} (${formatBytes(pool)}) ${excess}`, 'Inconsistent');
  } else if (memory.hasTotal && !setsTotal && 2 * pool + headroom > heap) {
    yield warning(role.configPath, `set ${TOTAL}: its default (${formatBytes(2 * pool)}) ${excess}`, 'MayNotStart');
  }
}
