import { isBelow, shellWord, sortedEntries, wholeJvmOptions } from '../../../kit/index.ts';
import type { Options } from '../options.ts';

export const HEAP_DUMP_DIRECTORY = '/tmp/dumpfile/heap';

export const BOOKIE_GC_FLAGS = [
  ...['-XX:+UseG1GC', '-XX:MaxGCPauseMillis=10', '-XX:+ParallelRefProcEnabled', '-XX:+AggressiveOpts'],
  ...['-XX:+DoEscapeAnalysis', '-XX:ParallelGCThreads=32', '-XX:ConcGCThreads=32', '-XX:G1NewSizePercent=50'],
  ...['-XX:+DisableExplicitGC', '-XX:-ResizePLAB'],
];

export const BOOKIE_GC_LOG_FLAGS = [
  ...['-XX:+PrintGCDetails', '-XX:+PrintGCDateStamps', '-XX:+PrintGCApplicationStoppedTime'],
  ...['-XX:+UseGCLogFileRotation', '-XX:NumberOfGCLogFiles=5', '-XX:GCLogFileSize=64m'],
];

/** What every JVM of a v1alpha1 cluster gets after its sizes. Only Java 8 takes them all. */
export function memoryFlags(version: string): string[] {
  const outOfMemory = ['ExitOn', 'CrashOn', 'HeapDumpOn'].map((action) => `-XX:+${action}OutOfMemoryError`);
  const cgroup = ['-XX:+UnlockExperimentalVMOptions', '-XX:+UseCGroupMemoryLimitForHeap', '-XX:MaxRAMFraction=2'];
  return [...outOfMemory, `-XX:HeapDumpPath=${HEAP_DUMP_DIRECTORY}`, ...(isBelow(version, '0.4.0') ? [] : cgroup)];
}

/** A later flag takes the place of an earlier one that sets the same thing. */
export function mergeFlags(builtIn: readonly string[], given: readonly string[] = []): string[] {
  return [...new Map([...builtIn, ...wholeJvmOptions(given)].map((flag) => [identityOf(flag), flag])).values()];
}

function identityOf(flag: string): string {
  // An item of several flags is not replaced for one of them, and some flags add up.
  if (/\S\s+\S|^-XX:(?:Compile|On)/.test(flag)) return flag;
  if (flag.startsWith('-Xms')) return '-Xms';
  const [, name] = /^-XX:[+-]?([^=]+)/.exec(flag) ?? [];
  return name === undefined ? flag : `-XX:${name}`;
}

/** Quoted, since Pravega's start scripts pass JAVA_OPTS through the shell's `eval`. */
export function systemProperties(options: Options | undefined): string[] {
  return sortedEntries(options).map(([key, value]) => shellWord(`-D${key}=${value}`));
}
