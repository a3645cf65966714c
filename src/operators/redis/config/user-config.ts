// The ConfigMap that users of the original operator's Helm chart already have.
import { configMaps, type ObjectSet } from '../../../kit/index.ts';
import type { Spec } from '../defaults.ts';
import { userConfigName } from '../names.ts';
import { NO_STEERING } from './users.ts';

export interface Tuning {
  readonly 'down-after-milliseconds': number;
  readonly 'failover-timeout': number;
  readonly 'parallel-syncs': number;
}

export interface UserConfig {
  /** For `redis.conf`, without the directives that are not the user's to set. */
  readonly lines: readonly string[];
  /** The `user` lines with a password or its hash, which go into a Secret instead. */
  readonly secretLines: readonly string[];
  readonly password: Buffer | undefined;
  readonly tuning: Tuning;
}

/** After a split vote, sentinels wait twice the failover timeout before they vote again. */
const DEFAULT_TUNING: Tuning = { 'down-after-milliseconds': 5000, 'failover-timeout': 8000, 'parallel-syncs': 1 };

/** These would give a server a role or an address of its own, hide a command that we need, or leak a password. */
export const RESERVED =
  /^(?:(?:replica|slave)(?:of|-priority|-announce(?:d|-ip|-port))|cluster-enabled|requirepass|(?:master|primary)(?:auth|user)|rename-command)$/;

export function userConfigOf(cluster: string, related: ObjectSet): UserConfig {
  const data = related.get(configMaps, userConfigName(cluster))?.data ?? {};
  const lines = linesOf(data['config-file']);
  const passwordLine = lines.findLast((line) => directiveOf(line) === 'requirepass');
  const kept = lines.filter((line) => !RESERVED.test(directiveOf(line))).map(inKnownSpelling);
  return {
    lines: kept.filter((line) => !holdsPassword(line)),
    secretLines: kept.filter(holdsPassword),
    password: passwordLine === undefined ? undefined : argumentOf(passwordLine),
    tuning: tuningOf(linesOf(data['sentinel-config-file'])),
  };
}

/** run.sh adds users of its own, and must recognise the lines that would clash with them. */
function inKnownSpelling(line: string): string {
  const [, rules] = /^\S+\s+["']?default["']?(\s.*)?$/.exec(line) ?? [];
  if (directiveOf(line) === 'aclfile') return line.replace(/^\S+\s*/, 'aclfile ');
  return directiveOf(line) === 'user' && rules !== undefined ? `user default${rules} ${NO_STEERING}` : line;
}

export function userNamedIn(line: string): string | undefined {
  return directiveOf(line) === 'user' ? line.split(/\s+/)[1]?.replace(/["']/g, '') : undefined;
}

/** In double quotes, the sign of a password can also be written as an escape. */
const holdsPassword = (line: string): boolean => directiveOf(line) === 'user' && /\s["']*[<>#!\\]/.test(line);

/** Each with its number. Comments go too: one may well hold an old password. */
export function numberedLines(text = ''): [number, string][] {
  return text
    .split('\n')
    .map((line, index): [number, string] => [index + 1, line.trim()])
    .filter(([, line]) => line !== '' && !line.startsWith('#'));
}

function linesOf(text?: string): string[] {
  return numberedLines(text).map(([, line]) => line);
}

export function directiveOf(line: string): string {
  return (line.split(/\s/)[0] ?? '').replace(/["']/g, '').toLowerCase();
}

const ESCAPES: Readonly<Record<string, string>> = { n: '\n', r: '\r', t: '\t', b: '\b', a: '\x07' };

/** A directive's argument as Redis unquotes it; `undefined` when that is empty. */
function argumentOf(line: string): Buffer | undefined {
  const bytes = Buffer.from(line.replace(/^\S+\s*/, '')).toString('latin1');
  const [, quote, inner = ''] = /^(["'])(.*)\1$/s.exec(bytes) ?? [];
  const unescape = (_all: string, hex: string | undefined, letter: string): string =>
    hex === undefined ? (ESCAPES[letter] ?? letter) : String.fromCharCode(parseInt(hex, 16));
  const unquoted =
    quote === '"' ? inner.replace(/\\(?:x([\da-fA-F]{2})|(.))/gs, unescape) : inner.replaceAll("\\'", "'");
  const value = quote === undefined ? bytes : unquoted;
  return value === '' ? undefined : Buffer.from(value, 'latin1');
}

function tuningOf(lines: readonly string[]): Tuning {
  return { ...DEFAULT_TUNING, ...Object.fromEntries(lines.map(tuningIn).filter((entry) => entry !== undefined)) };
}

export function tuningIn(line: string): [string, number] | undefined {
  const [, key = '', value] = /^sentinel\s+(\S+)\s+\S+\s+([1-9]\d{0,8})$/.exec(line.toLowerCase()) ?? [];
  return Object.hasOwn(DEFAULT_TUNING, key) ? [key, Number(value)] : undefined;
}

export function wantsAppendOnly({ lines }: UserConfig): boolean {
  const line = lines.findLast((candidate) => directiveOf(candidate) === 'appendonly');
  return line !== undefined && argumentOf(line)?.toString().toLowerCase() === 'yes';
}

/** A limit of the user's own replaces the agent's, which would otherwise overwrite it. */
export function stopsWritesWhenIsolated({ redis }: Spec, { lines }: UserConfig): boolean {
  return (
    redis.stopWritesWhenIsolated !== false &&
    !lines.some((line) => /^min-(?:replicas|slaves)-to-write$/.test(directiveOf(line)))
  );
}
