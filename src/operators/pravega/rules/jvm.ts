// Flags and sizes with which a JVM, or Pravega in it, does not start.
import {
  admissionProblem,
  checkHeapInLimit,
  checkJvmArguments,
  type Finding,
  isBelow,
  isProblem,
  type JvmArgument,
  jvmArguments,
  MAX_HEAP,
  quantityValue,
  warning,
} from '../../../kit/index.ts';
import { givenArguments, propertyOf } from '../config/given.ts';
import { BOOKIE_GC_FLAGS } from '../config/jvm.ts';
import { checksMemory, memoryOf } from '../config/memory.ts';
import { BOOKIE, SEGMENT_STORE } from '../names.ts';
import { CACHE_SIZE } from '../options.ts';
import type { Role, Topology } from '../topology.ts';
import { memoryRule } from './options.ts';

const MODULE_OPTION = /^--(?:add-(?:opens|exports|reads|modules)|illegal-access|module-path)\b/;
const JAVA_8_OPTION =
  /^-XX:[+-]?(?:UseCGroupMemoryLimitForHeap|PrintGCDateStamps|PrintGCApplicationStoppedTime|UseGCLogFileRotation|NumberOfGCLogFiles|GCLogFileSize|UseParNewGC)\b/;

export function* jvmRules(topology: Topology): Iterable<Finding> {
  const { version } = topology.spec;
  for (const role of topology.roles) {
    if (role.component === SEGMENT_STORE && [...memoryRule(topology)].some(isProblem)) continue;
    const given = givenArguments(topology, role.component, version);
    // Where quotes group words is beyond us, and they have a rule of their own.
    if (given.some(({ text }) => /['"`\\]|\$\(/.test(text))) continue;
    const ours = role.component === BOOKIE && !isBelow(version, '0.5.0') ? jvmArguments(BOOKIE_GC_FLAGS) : [];
    const faults = [
      ...checkJvmArguments([...ours, ...given]),
      ...checkHeapInLimit(given, role.resources.limits?.memory),
    ];
    yield* faults.some(isProblem) ? faults : [...faults, ...fitsLimit(topology, role, given)];
    yield* javaVersion(given, version);
  }
}

function* fitsLimit(topology: Topology, role: Role, given: readonly JvmArgument[]): Iterable<Finding> {
  const { version } = topology.spec;
  const text = role.resources.limits?.memory ?? '0';
  const limit = quantityValue(text);
  // Less than that is a slip of the unit, which has its own rule.
  if (limit < 2 ** 20) return;
  const { heap, direct, cache = 0 } = memoryOf(topology, role, version);
  const share = given.findLast((flag) => flag.text.startsWith('-XX:MaxRAM'))?.path;
  if (heap >= limit && share !== undefined && !given.some((flag) => MAX_HEAP.test(flag.text))) {
    yield admissionProblem(share, `must give a heap below the memory limit of ${text}`, 'Inconsistent');
  } else if (checksMemory(role, version) && heap + direct >= limit) {
    const needed = `the heap (${heap} bytes) plus direct memory, which holds the cache (${direct} bytes)`;
    const path = [...role.pathOf('Resources'), 'limits', 'memory'];
    yield admissionProblem(path, `${text} must be more than ${needed}`, 'Inconsistent');
  } else if (cache > 0 && cache >= direct) {
    const path = propertyOf(topology, SEGMENT_STORE, CACHE_SIZE)?.path ?? [];
    yield admissionProblem(path, `the cache must be smaller than direct memory (${direct} bytes)`, 'Inconsistent');
  }
}

/** Only a warning: an image of your own may have another Java. */
function* javaVersion(given: readonly JvmArgument[], version: string): Iterable<Finding> {
  if (given.some(({ text }) => text === '-XX:+IgnoreUnrecognizedVMOptions')) return;
  const [java, unknown] = isBelow(version, '0.9.0') ? [8, MODULE_OPTION] : [11, JAVA_8_OPTION];
  for (const { text, path = [] } of given) {
    if (unknown.test(text))
      yield warning(path, `Java ${java}, which this version's image has, refuses it`, 'MayNotStart');
  }
}
