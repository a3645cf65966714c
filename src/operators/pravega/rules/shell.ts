// The images append this text to a JVM's options unquoted, and their start scripts pass those through `eval`.
// It cannot be quoted for them: one item may hold several flags, or name a variable such as $POD_NAME.
import { type Finding, isProblem, type Path, problem, valueAt, warning } from '../../../kit/index.ts';
import { BOOKIE_FLAGS } from '../config/given.ts';
import type { Topology } from '../topology.ts';
import { checkOneLine, pravegaPath, type Rule } from './rule.ts';

const rules: readonly Rule[] = [jvmFlags, addresses, bookieOptions];

/** Only new text is denied: a cluster that runs with such text, say a quoted flag, must go on being managed. */
export function* checkShellText(topology: Topology, old: unknown): Iterable<Finding> {
  const listed = new Map<unknown, ReadonlySet<unknown>>();
  const isStored = (path: Path): boolean => {
    const text = valueAt(topology.parent, path);
    const holder = valueAt(old, path.slice(0, -1));
    if (!Array.isArray(holder)) return valueAt(old, path) === text;
    const items = listed.get(holder) ?? new Set<unknown>(holder);
    listed.set(holder, items);
    return items.has(text);
  };
  for (const found of rules.flatMap((rule) => [...rule(topology)])) {
    yield isProblem(found) && isStored(found.path)
      ? warning(found.path, `${found.message} (kept as it was)`, 'StillInvalid')
      : found;
  }
}

const CODE = /['"`\p{Cc}]|\$(?!\w|\{\w+\})/u;
const SYNTAX = /[;&|<>()\\]/;

/** Never quotes the text, which may hold a password. */
function* checkWords(text: unknown, path: Path): Iterable<Finding> {
  if (typeof text !== 'string') return;
  if (CODE.test(text)) {
    yield problem(
      path,
      'must not hold a quote, a backtick, $( or a line break, as the image hands it to a shell',
      'UnsafeText',
    );
  } else if (SYNTAX.test(text)) {
    yield warning(
      path,
      'holds one of ; & | < > ( ) \\, which the start script may take for shell syntax',
      'MayNotStart',
    );
  }
}

function* jvmFlags({ parent }: Topology): Iterable<Finding> {
  const lists = [
    ...['controllerjvmOptions', 'controllerJvmOptions', 'segmentStoreJVMOptions'].map((name) => pravegaPath(name)),
    ...['memoryOpts', 'gcOpts', 'gcLoggingOpts', 'extraOpts'].map((name) => [...BOOKIE_FLAGS, name]),
  ];
  for (const path of lists) {
    const flags = (valueAt(parent, path) ?? []) as readonly string[];
    for (const [index, flag] of flags.entries()) yield* checkWords(flag, [...path, index]);
  }
}

function* addresses({ spec, store, storeField }: Topology): Iterable<Finding> {
  yield* checkWords(spec.bookkeeperUri, ['spec', 'bookkeeperUri']);
  for (const kind of ['ecs', 'hdfs'] as const) {
    for (const [name, text] of Object.entries(store[kind] ?? {})) {
      if (name !== 'credentials') yield* checkWords(text, pravegaPath(storeField, kind, name));
    }
  }
}

function* bookieOptions({ bookkeeper }: Topology): Iterable<Finding> {
  for (const [key, value] of Object.entries(bookkeeper.options ?? {})) {
    yield* checkOneLine(value, ['spec', 'bookkeeper', 'options', key], 'bk_server.conf');
  }
}
