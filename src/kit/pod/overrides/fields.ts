// Reads the table of pod types, and fits users' scalars to it.
import { problem, type Problem } from '../../base/findings.ts';
import { type Path, textAt } from '../../base/json.ts';
import { POD_TYPES } from './pod-types.ts';

/** One field, from a notation such as `EnvVar[name]`, `string{}`, `int32!` or `TCP|UDP`. */
export interface PodField {
  /** Of the field, or of the items of its list or map. */
  readonly type: string;
  readonly holder?: 'list' | 'map';
  /** The item field by which kubectl merges the list. It replaces a list that has none. */
  readonly mergeKey?: string;
  readonly isRequired?: boolean;
}

export const TEMPLATE: PodField = { type: 'PodTemplateSpec' };

export function isBlock({ type }: PodField): boolean {
  return Object.hasOwn(POD_TYPES, type);
}

export function fieldNames({ type, holder }: PodField): string[] {
  return holder === undefined ? Object.keys(POD_TYPES[type] ?? {}) : [];
}

/** What a block, list or map holds under a key. `undefined` for an unknown field. */
export function fieldIn({ type, holder }: PodField, key: Path[number]): PodField | undefined {
  if (holder !== undefined) return { type };
  const notation = textAt(POD_TYPES, type, key) ?? '';
  const [, inner, list, map, required] = /^([^[{!]+)(?:\[(\w*)\]|(\{\}))?(!)?$/.exec(notation) ?? [];
  if (inner === undefined) return undefined;
  const isRequired = required !== undefined;
  if (list !== undefined) return { type: inner, holder: 'list', mergeKey: list || undefined, isRequired };
  return { type: inner, holder: map === undefined ? undefined : 'map', isRequired };
}

/** As elsewhere in a spec, these may be written as bare numbers or booleans. */
const TEXT_HOLDERS = /^(?:labels|annotations|nodeSelector|matchLabels|volumeAttributes|options)$/;

/** The value as the API server takes it, or why it takes none. */
export function readScalar({ type }: PodField, value: unknown, path: Path): { value: unknown } | Problem {
  if (type === 'boolean') return typeof value === 'boolean' ? { value } : wrongType(path, 'a boolean');
  if (type === 'int32' || type === 'int64') return readInteger(value, type === 'int32' ? 31 : 53, path);
  if (typeof value === 'object') return wrongType(path, 'a string');
  if (type === 'IntOrString' && typeof value !== 'string') return readInteger(value, 31, path);
  if (typeof value !== 'string') return readBare(value, type, path);
  const choices = type.split('|');
  if (choices.length === 1 || value === '' || choices.includes(value)) return { value };
  return problem(path, `must be one of ${choices.filter(Boolean).join(', ')}`, 'NotSupported');
}

function readBare(value: unknown, type: string, path: Path): { value: string } | Problem {
  const takesAny = type === 'Quantity' || path.at(-1) === 'value' || TEXT_HOLDERS.test(String(path.at(-2)));
  const isExact = typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return takesAny && isExact ? { value: String(value) } : problem(path, 'must be a string; quote it', 'NeedsQuotes');
}

function readInteger(value: unknown, bits: number, path: Path): { value: number } | Problem {
  const number = typeof value === 'bigint' ? Number(value) : value;
  if (typeof number !== 'number' || !Number.isInteger(number)) return wrongType(path, 'a whole number');
  if (number < 0 && path.at(-1) !== 'tolerationSeconds') return problem(path, 'must be 0 or more', 'OutOfRange');
  const maximum = 2 ** bits - 1;
  return Math.abs(number) <= maximum ? { value: number } : problem(path, `must be ${maximum} or less`, 'OutOfRange');
}

export function wrongType(path: Path, expected: string): Problem {
  return problem(path, `must be ${expected}`, 'WrongType');
}
