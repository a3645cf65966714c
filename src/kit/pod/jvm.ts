// How a JVM reads its options, and what it refuses. No message quotes an option, which may hold a password.
import type { ProblemCode } from '../base/finding-codes.ts';
import { admissionProblem, type Finding, warning } from '../base/findings.ts';
import type { Path } from '../base/json.ts';
import { quantityValue } from '../kube/quantity.ts';

/** One argument as the JVM gets it. */
export interface JvmArgument {
  readonly text: string;
  /** The field that it comes from. The kind's own arguments have none, and are never blamed. */
  readonly path?: Path;
  /** For a field that holds a whole file. */
  readonly line?: number;
}

/** Java's launcher takes the next argument for the value of these. */
const TAKES_VALUE = new Set([
  ...['--add-opens', '--add-exports', '--add-reads', '--add-modules', '--limit-modules', '--patch-module'],
  ...['--module-path', '-p', '--upgrade-module-path', '--enable-native-access', '--class-path', '-classpath', '-cp'],
]);

export const INITIAL_HEAP = /^-(?:Xms|XX:InitialHeapSize=)/;
export const MAX_HEAP = /^-(?:Xmx|XX:MaxHeapSize=)/;
const SIZED = /^-(?:Xm[sxn]|Xss|XX:(?:InitialHeap|MaxHeap|MaxDirectMemory)Size=)/;
const COLLECTOR = /^-XX:([+-])Use(Serial|Parallel|ConcMarkSweep|G1|Z|Shenandoah)GC$/;
const SMALLEST_MAX_HEAP = 2n * 1024n * 1024n;

/** What follows the last flag that matches, since that is the one a JVM takes. */
export function jvmOption(flags: readonly string[] = [], name: RegExp): string | undefined {
  return flags.findLast((flag) => name.test(flag))?.replace(name, '');
}

/** Bytes, as a JVM reads `2560m`; `undefined` for what it would refuse. */
export function jvmSize(text: string): bigint | undefined {
  const [, digits, unit = ''] = /^(\d{1,20}|0x[\da-f]{1,16})([kmgt]?)$/.exec(text.toLowerCase()) ?? [];
  return digits === undefined ? undefined : BigInt(digits) * 1024n ** BigInt(['', 'k', 'm', 'g', 't'].indexOf(unit));
}

/** Makes one item of `--add-opens` and its value, so that a list can be merged or sorted without parting them. */
export function wholeJvmOptions(flags: readonly string[] = []): string[] {
  const options: string[] = [];
  let needsValue = false;
  for (const flag of flags) {
    options.push(needsValue ? `${options.pop() ?? ''} ${flag}` : flag);
    for (const word of flag.match(/\S+/g) ?? []) needsValue = !needsValue && TAKES_VALUE.has(word);
  }
  return options;
}

/** The arguments that a start script makes of a list, by splitting its items at white space. */
export function jvmArguments(flags: readonly string[] = [], path?: Path): JvmArgument[] {
  return flags.flatMap((flag, index) =>
    (flag.match(/\S+/g) ?? []).map((text) => ({ text, path: path && [...path, index] })),
  );
}

/** What keeps a JVM from starting. `all` is its whole list of options, in order. */
export function* checkJvmArguments(all: readonly JvmArgument[]): Iterable<Finding> {
  yield* syntax(all);
  yield* heapOrder(all);
  yield* oneCollector(all);
}

/** A JVM keeps more than its heap, so the kernel kills one whose heap grows to the container's limit. */
export function* checkHeapInLimit(all: readonly JvmArgument[], memoryLimit = '0'): Iterable<Finding> {
  const limit = quantityValue(memoryLimit);
  const heap = sizeIn(all, MAX_HEAP) ?? sizeIn(all, INITIAL_HEAP);
  // To Kubernetes, a limit of zero is none.
  if (heap === undefined || limit === 0 || heap.bytes < limit) return;
  yield* deny(heap, `${heap.text} must be below the memory limit of ${memoryLimit}`, 'Inconsistent');
}

function located({ line }: JvmArgument, message: string): string {
  return line === undefined ? message : `line ${line}: ${message}`;
}

function deny(argument: JvmArgument, message: string, code: ProblemCode): Finding[] {
  return argument.path === undefined ? [] : [admissionProblem(argument.path, located(argument, message), code)];
}

function* syntax(all: readonly JvmArgument[]): Iterable<Finding> {
  for (const [index, argument] of all.entries()) {
    const { text, path } = argument;
    const message = syntaxProblem(text, all[index - 1]?.text ?? '', all[index + 1]?.text);
    if (message !== undefined) yield* deny(argument, message, 'BadFormat');
    else if (path !== undefined && /\s-(?:XX:|Xm[sxn]\d|D[\w.-]+=|-add-)/.test(text) && !text.startsWith('-XX:On')) {
      yield warning(path, located(argument, 'the JVM takes the later options for part of the first one'), 'NoEffect');
    }
  }
}

function syntaxProblem(text: string, previous: string, next = '-'): string | undefined {
  // A variable may expand to anything.
  if (text.includes('$') || TAKES_VALUE.has(previous)) return undefined;
  if (TAKES_VALUE.has(text)) return next.startsWith('-') ? `${text} must be followed by its value` : undefined;
  if (!/^[-@]/.test(text)) return "must start with '-', or the JVM takes it for its main class";
  if (/^(?!-D)(?:-XX:)?[^=:\s]*\s/.test(text)) {
    return "reaches the JVM as one argument; put each option on its own, and join a value to its option with '='";
  }
  const [name] = SIZED.exec(text) ?? [];
  if (name === undefined) return undefined;
  const bytes = jvmSize(text.slice(name.length));
  if (bytes === undefined) return `${name} must be followed by a size such as 512m or 4g`;
  return MAX_HEAP.test(text) && bytes < SMALLEST_MAX_HEAP ? `${text} is too small a heap; check its unit` : undefined;
}

/** The last argument that matches, if its size can be read. Its text is then safe to show. */
function sizeIn(all: readonly JvmArgument[], name: RegExp): (JvmArgument & { bytes: bigint }) | undefined {
  const argument = all.findLast(({ text }) => name.test(text));
  const bytes = jvmSize(argument?.text.replace(name, '') ?? '');
  return argument === undefined || bytes === undefined ? undefined : { ...argument, bytes };
}

function heapOrder(all: readonly JvmArgument[]): Finding[] {
  const [initial, max] = [sizeIn(all, INITIAL_HEAP), sizeIn(all, MAX_HEAP)];
  if (initial === undefined || max === undefined || initial.bytes <= max.bytes) return [];
  const show = ({ text, path }: JvmArgument): string => (path === undefined ? `the default ${text}` : text);
  const message = `${show(initial)} is above ${show(max)}, so the JVM cannot start`;
  return deny(initial.path === undefined ? max : initial, message, 'Inconsistent');
}

function oneCollector(all: readonly JvmArgument[]): Finding[] {
  const selected = new Map<string, JvmArgument>();
  for (const argument of all) {
    const [, sign, name = ''] = COLLECTOR.exec(argument.text) ?? [];
    if (sign === '+') selected.set(name, argument);
    else selected.delete(name);
  }
  const blamed = [...selected.values()].findLast(({ path }) => path !== undefined);
  if (selected.size < 2 || blamed === undefined) return [];
  const message = `a JVM takes one collector, but ${[...selected.keys()].join(' and ')} are selected`;
  return deny(blamed, message, 'Inconsistent');
}
