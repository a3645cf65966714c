import {
  type JvmArgument,
  jvmOption,
  jvmSize,
  MAX_HEAP,
  type Path,
  quantityValue,
  type Resources,
} from '../../../kit/index.ts';
import { endLine } from './properties.ts';
import { MEBIBYTE } from './units.ts';

const HEAP_PERCENTAGE = /^-XX:MaxRAMPercentage=/;
const HEAP_WITHOUT_RESOURCES = 1024 * MEBIBYTE;

/** The lines that Presto's launcher reads from a file. In `jvm.config`, each is one argument to the JVM. */
export function launcherLines(text = ''): string[] {
  return numberedLines(text).map((line) => line.text);
}

function numberedLines(file: string): { text: string; line: number }[] {
  return file
    .split(/\r\n?|\n/)
    .map((text, index) => ({ text: text.trim(), line: index + 1 }))
    .filter(({ text }) => text !== '' && !text.startsWith('#'));
}

/** `completed` starts with the lines of `written`, which stands at `path`. */
export function argumentsIn(completed: string | undefined, written: string | undefined, path: Path): JvmArgument[] {
  const own = launcherLines(written).length;
  return numberedLines(completed ?? '').map((argument, index) => (index < own ? { ...argument, path } : argument));
}

/** The text after the last `-Xmx`. */
export function heapSize(jvmConfig: string | undefined): string | undefined {
  return jvmOption(launcherLines(jvmConfig), MAX_HEAP);
}

export function setsHeap(jvmConfig: string | undefined): boolean {
  return (heapSize(jvmConfig) ?? jvmOption(launcherLines(jvmConfig), HEAP_PERCENTAGE)) !== undefined;
}

/** To Kubernetes, zero is the same as none. */
export function memoryBytes(resources: Resources | undefined, section: keyof Resources): number | undefined {
  return quantityValue(resources?.[section]?.memory ?? '0') || undefined;
}

export function completeJvmConfig(written: string, resources: Resources | undefined): string {
  if (setsHeap(written)) return written;
  const memory = memoryBytes(resources, 'limits') ?? memoryBytes(resources, 'requests');
  // The other 30% is for what the JVM keeps outside its heap.
  const heap = memory === undefined ? HEAP_WITHOUT_RESOURCES : (memory * 7) / 10;
  return `${endLine(written)}-Xmx${Math.floor(heap / MEBIBYTE)}M\n`;
}

/** `undefined` when only the running JVM can know. */
export function heapBytes(jvmConfig: string | undefined, resources: Resources | undefined): number | undefined {
  const size = heapSize(jvmConfig);
  if (size !== undefined) return jvmSize(size) === undefined ? undefined : Number(jvmSize(size));
  const percentage = Number(jvmOption(launcherLines(jvmConfig), HEAP_PERCENTAGE));
  const limit = memoryBytes(resources, 'limits');
  return limit !== undefined && percentage > 0 ? Math.floor((limit * percentage) / 100) : undefined;
}
