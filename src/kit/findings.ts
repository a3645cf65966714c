import type { Path } from './json.ts';

/** Kubernetes' own classes of field error, and `Conflict` for a claim that someone else holds. */
export type ProblemReason =
  'Invalid' | 'Required' | 'Forbidden' | 'NotSupported' | 'Duplicate' | 'NotFound' | 'Conflict';

/** A message completes a sentence that starts with the field, and never repeats a value that could be a secret. */
export interface Problem {
  readonly severity: 'error';
  readonly reason: ProblemReason;
  readonly path: Path;
  readonly message: string;
}

export interface Warning {
  readonly severity: 'warning';
  readonly path: Path;
  readonly message: string;
}

export type Finding = Problem | Warning;

/** Denies the object. */
export function problem(path: Path, message: string, reason: ProblemReason = 'Invalid'): Problem {
  return { severity: 'error', reason, path, message };
}

/** Admits the object, and tells the user. */
export function warning(path: Path, message: string): Warning {
  return { severity: 'warning', path, message };
}

export function isProblem(finding: Finding): finding is Problem {
  return finding.severity === 'error';
}

const LONGEST_QUOTE = 80;

/** Users' text as it may stand in a message: on one line, and short. */
export function quote(text: string): string {
  return JSON.stringify(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}...` : text);
}

/** As Kubernetes writes it: `spec.env[0].name`, `spec.catalogConfig[hive.properties]`. */
export function fieldName(path: Path): string {
  return path.map(pathSegment).join('').replace(/^\./, '');
}

function pathSegment(key: string | number): string {
  if (typeof key === 'number') return `[${key}]`;
  if (key.length > 2 * LONGEST_QUOTE || !/^[\w./-]+$/.test(key)) return `[${quote(key)}]`;
  return /^[A-Za-z_]\w*$/.test(key) ? `.${key}` : `[${key}]`;
}

export function describeFinding({ path, message }: Finding): string {
  return path.length === 0 ? message : `${fieldName(path)}: ${message}`;
}

/** One line for a status or an error body, which must stay small however many there are. */
export function summarize(findings: readonly Finding[], most = 10): string {
  const lines = findings.slice(0, most).map(describeFinding);
  if (findings.length > most) lines.push(`and ${findings.length - most} more`);
  return lines.join('; ');
}
