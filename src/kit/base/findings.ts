import { PROBLEM_CODES, type ProblemCode, type ProblemReason, type WarningCode } from './finding-codes.ts';
import type { Path } from './json.ts';

/** A message completes a sentence that starts with the field, and never repeats a value that could be a secret. */
export interface Problem {
  readonly severity: 'error';
  /** Missing only from a finding that a kind writes as an object, without `problem` or `warning`. */
  readonly code?: ProblemCode;
  readonly reason: ProblemReason;
  readonly path: Path;
  readonly message: string;
  /** See `admissionProblem`. */
  readonly admissionOnly?: true;
}

export interface Warning {
  readonly severity: 'warning';
  readonly code?: WarningCode;
  readonly path: Path;
  readonly message: string;
}

export type Finding = Problem | Warning;

/** Denies the object. */
export function problem(path: Path, message: string, code: ProblemCode = 'Invalid'): Problem {
  // A kind in plain JavaScript can pass any code.
  const reason = Object.hasOwn(PROBLEM_CODES, code) ? PROBLEM_CODES[code][0] : 'Invalid';
  return { severity: 'error', code, reason, path, message };
}

/** Denies a write that brings the value in, but holds no stored object. For a rule that an earlier release lacked. */
export function admissionProblem(path: Path, message: string, code?: ProblemCode): Problem {
  return { ...problem(path, message, code), admissionOnly: true };
}

/** Admits the object, and tells the user. */
export function warning(path: Path, message: string, code: WarningCode = 'Advice'): Warning {
  return { severity: 'warning', code, path, message };
}

export function isProblem(finding: Finding): finding is Problem {
  return finding.severity === 'error';
}

export function holdsParent(finding: Finding): boolean {
  return isProblem(finding) && finding.admissionOnly !== true;
}

const MAX_QUOTE_LENGTH = 80;

/** Users' text as it may stand in a message: on one line, and short. */
export function quote(text: string): string {
  return JSON.stringify(text.length > MAX_QUOTE_LENGTH ? `${text.slice(0, MAX_QUOTE_LENGTH)}...` : text);
}

/** As Kubernetes writes it: `spec.env[0].name`, `spec.catalogConfig[hive.properties]`. */
export function fieldName(path: Path): string {
  return path.map(pathSegment).join('').replace(/^\./, '');
}

function pathSegment(key: string | number): string {
  if (typeof key === 'number') return `[${key}]`;
  if (key.length > 2 * MAX_QUOTE_LENGTH || !/^[\w./-]+$/.test(key)) return `[${quote(key)}]`;
  return /^[A-Za-z_]\w*$/.test(key) ? `.${key}` : `[${key}]`;
}

export function describeFinding({ path, message }: Finding): string {
  return path.length === 0 ? message : `${fieldName(path)}: ${message}`;
}

/** One line for a status or an error body, which must stay small however many there are. */
export function summarize(findings: readonly Finding[], most = 10): string {
  return listBriefly(findings, most, describeFinding);
}

export function listBriefly<T>(items: readonly T[], most = 5, describe: (item: T) => string = String): string {
  const more = items.length > most ? [`and ${items.length - most} more`] : [];
  return [...items.slice(0, most).map(describe), ...more].join('; ');
}
