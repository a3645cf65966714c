// What each broken rule of a schema is called.
import { problem, type Problem } from '../base/findings.ts';
import { isList, type Path } from '../base/json.ts';
import { type FormatName, formats } from './formats.ts';
import type { SchemaNode } from './node.ts';

export function missing(path: Path): Problem {
  return problem(path, 'is required', 'Required');
}

export function notAmong(path: Path, choices: readonly unknown[]): Problem {
  return problem(path, `must be one of ${choices.join(', ')}`, 'NotSupported');
}

export function outOfRange(path: Path, limit: number, side: 'more' | 'less'): Problem {
  return problem(path, `must be ${limit} or ${side}`, 'OutOfRange');
}

export function badFormat(path: Path, format: FormatName): Problem {
  return problem(path, `must be ${formats[format].expected}`, 'BadFormat');
}

export function badKey(path: Path, format: FormatName): Problem {
  return problem(path, `the key must be ${formats[format].expected}`, 'BadFormat');
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  object: 'a map',
  array: 'a list',
  string: 'a string',
  integer: 'a whole number',
  number: 'a number',
  boolean: 'a boolean',
};

export function wrongType(path: Path, schema: SchemaNode, value: unknown): Problem {
  const found = typeof value;
  if (schema.anyScalar === true && found === 'number') {
    return problem(path, 'is too large to read exactly as a number; quote it', 'NeedsQuotes');
  }
  if (schema.type === 'integer' && found === 'number') return problem(path, 'must be a whole number', 'WrongType');
  const foundName = value === null ? 'null' : TYPE_NAMES[isList(value) ? 'array' : found];
  const message = `must be ${TYPE_NAMES[schema.type] ?? schema.type}, not ${foundName ?? found}`;
  const isUnquoted = schema.type === 'string' && (found === 'number' || found === 'boolean');
  return isUnquoted ? problem(path, `${message}; quote it`, 'NeedsQuotes') : problem(path, message, 'WrongType');
}
