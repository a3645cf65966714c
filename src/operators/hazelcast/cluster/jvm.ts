import {
  checkHeapInLimit,
  checkJvmArguments,
  type Finding,
  INITIAL_HEAP,
  type JvmArgument,
  jvmArguments,
  MAX_HEAP,
  type Path,
  problem,
  quote,
  warning,
} from '../../../kit/index.ts';
import { CONFIG_DIRECTORY, CONFIG_FILE } from '../names.ts';
import type { Spec } from './defaults.ts';

type Jvm = NonNullable<Spec['jvm']>;

const CONFIG_FLAG = '-Dhazelcast.config=';
const STALE_JOIN_FLAG = '-Dhazelcast.stale.join.prevention.duration.seconds=';
const GC_LOG_FLAG = '-verbose:gc';
const COLLECTOR_FLAG = /^-XX:[+-]Use(?:Serial|Parallel|G1|Z|Shenandoah)GC$/;
const MEMORY_FLAGS = [
  ['initialRAMPercentage', '-XX:InitialRAMPercentage='],
  ['minRAMPercentage', '-XX:MinRAMPercentage='],
  ['maxRAMPercentage', '-XX:MaxRAMPercentage='],
] as const;
/** The image's start script makes these flags of these variables, and puts them last. */
const HEAP_VARIABLES = [
  ['MIN_HEAP_SIZE', '-Xms'],
  ['MAX_HEAP_SIZE', '-Xmx'],
] as const;

export function javaOptions({ memory = {}, gc = {}, args = [] }: Jvm = {}): string[] {
  return [
    `${CONFIG_FLAG}${CONFIG_DIRECTORY}/${CONFIG_FILE}`,
    '-XX:+UseContainerSupport',
    ...MEMORY_FLAGS.flatMap(([key, flag]) => (memory[key] === undefined ? [] : [flag + memory[key]])),
    ...args,
    ...(args.some((arg) => arg.startsWith(STALE_JOIN_FLAG)) ? [] : [`${STALE_JOIN_FLAG}5`]),
    ...(gc.logging === true ? [GC_LOG_FLAG] : []),
    ...(gc.collector === undefined ? [] : [`-XX:+Use${gc.collector}GC`]),
  ];
}

export function* checkJvm(spec: Spec): Iterable<Finding> {
  const problems = [...fieldProblems(spec.jvm)];
  yield* problems;
  if (problems.length > 0) return;
  // Our own options take no value, set no size, and never add a second collector.
  // Nothing expands a variable in them, so a dollar sign excuses none.
  const args = spec.jvm?.args?.map((arg) => arg.replaceAll('$', '_'));
  const given = [...jvmArguments(args, ['spec', 'jvm', 'args']), ...heapVariables(spec)];
  yield* checkJvmArguments(given);
  yield* checkHeapInLimit(given, spec.resources?.limits?.memory);
  yield* overriddenSizes(given);
  yield* overriddenShares(spec.jvm?.memory, given);
}

function heapVariables({ env = [] }: Spec): JvmArgument[] {
  return HEAP_VARIABLES.flatMap(([variable, flag]) => {
    const index = env.findIndex(({ name }) => name === variable);
    const size = env[index]?.value;
    return size ? [{ text: flag + size, path: ['spec', 'env', index, 'value'] }] : [];
  });
}

function* overriddenSizes(given: readonly JvmArgument[]): Iterable<Finding> {
  for (const size of [INITIAL_HEAP, MAX_HEAP]) {
    const paths = given.flatMap(({ text, path }) => (path !== undefined && size.test(text) ? [path] : []));
    const winner = paths.pop()?.includes('env') === true ? 'a variable in spec.env' : 'a later argument';
    for (const path of paths) yield warning(path, `has no effect; ${winner} sets that size too`, 'NoEffect');
  }
}

function* overriddenShares(memory: Jvm['memory'] = {}, given: readonly JvmArgument[]): Iterable<Finding> {
  const at = (key: string): Path => ['spec', 'jvm', 'memory', key];
  const isGiven = (size: RegExp): boolean => given.some(({ text }) => size.test(text));
  for (const [key] of MEMORY_FLAGS) {
    const [size, flag] = key === 'initialRAMPercentage' ? [INITIAL_HEAP, '-Xms'] : [MAX_HEAP, '-Xmx'];
    if (memory[key] !== undefined && isGiven(size)) yield warning(at(key), `has no effect beside ${flag}`, 'NoEffect');
  }
  if (
    Number(memory.initialRAMPercentage) > Number(memory.maxRAMPercentage) &&
    ![INITIAL_HEAP, MAX_HEAP].some(isGiven)
  ) {
    yield warning(at('initialRAMPercentage'), 'is above maxRAMPercentage, so the JVM lowers it to that', 'NoEffect');
  }
}

function* fieldProblems(jvm: Jvm = {}): Iterable<Finding> {
  for (const [key] of MEMORY_FLAGS) {
    const share = jvm.memory?.[key] ?? '0';
    if (/^\d+(?:\.\d+)?$/.test(share) && Number(share) <= 100) continue;
    yield problem(['spec', 'jvm', 'memory', key], `must be a number from 0 to 100, not ${quote(share)}`, 'OutOfRange');
  }
  for (const [index, arg] of (jvm.args ?? []).entries()) {
    const message = argumentProblem(arg, jvm);
    if (message !== undefined) yield problem(['spec', 'jvm', 'args', index], message);
  }
}

/** Never quotes the argument, which may hold a password. */
function argumentProblem(arg: string, { memory = {}, gc = {} }: Jvm): string | undefined {
  if (/[\s\p{Cc}]/u.test(arg))
    return 'must not contain white space, at which the image splits it; list each on its own';
  if (arg.startsWith(CONFIG_FLAG)) return 'must not replace the config file, which holds the data structures';
  const [key] = MEMORY_FLAGS.find(([name, flag]) => memory[name] !== undefined && arg.startsWith(flag)) ?? [];
  if (key !== undefined) return `is already set by spec.jvm.memory.${key}`;
  if (gc.logging !== undefined && arg.startsWith(GC_LOG_FLAG)) return 'is already set by spec.jvm.gc.logging';
  return gc.collector !== undefined && COLLECTOR_FLAG.test(arg) ? 'is already set by spec.jvm.gc.collector' : undefined;
}
