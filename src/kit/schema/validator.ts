import type { DefinedError } from 'ajv';
import type { ProblemCode } from '../base/finding-codes.ts';
import { problem, type Problem } from '../base/findings.ts';
import { isList, type Path, pathOfPointer } from '../base/json.ts';
import { compile } from './compiler.ts';
import { type FormatName, formats } from './formats.ts';
import type { SchemaNode } from './node.ts';

/** Returns every way in which a value breaks the schema, one for each field. */
export type Validator = (value: unknown) => Problem[];

export function compileValidator(schema: SchemaNode): Validator {
  const compiled = compile(schema);
  return (value) => {
    const validate = compiled();
    if (validate(value)) return [];
    const errors = validate.errors as DefinedError[];
    // The errors refer to the value, which should not outlive this call.
    validate.errors = null;
    const mistyped = new Set(errors.filter(({ keyword }) => keyword === 'type').map((error) => error.instancePath));
    return errors
      .filter(({ keyword, instancePath }) => keyword === 'type' || !mistyped.has(instancePath))
      .filter(({ keyword }) => keyword !== 'propertyNames')
      .map((error) => toProblem(error, pathOfPointer(value, error.instancePath)));
  };
}

function toProblem(error: DefinedError, path: Path): Problem {
  switch (error.keyword) {
    case 'required':
      return problem([...path, error.params.missingProperty], 'is required', 'Required');
    case 'type':
      return wrongType(path, error.parentSchema as SchemaNode, error.data);
    case 'enum':
      return problem(path, `must be one of ${error.params.allowedValues.join(', ')}`, 'NotSupported');
    case 'format': {
      const { expected } = formats[error.params.format as FormatName];
      if (error.propertyName === undefined) return problem(path, `must be ${expected}`, 'BadFormat');
      return problem([...path, error.propertyName], `the key must be ${expected}`, 'BadFormat');
    }
    case 'minimum':
      return problem(path, `must be ${error.params.limit} or more`, 'OutOfRange');
    case 'maximum':
      return problem(path, `must be ${error.params.limit} or less`, 'OutOfRange');
    default:
      return problem(path, error.message?.replace('NOT', 'not') ?? 'is not valid', CODES[error.keyword]);
  }
}

const CODES: Readonly<Record<string, ProblemCode>> = {
  pattern: 'BadFormat',
  maxLength: 'TooLarge',
  maxItems: 'TooLarge',
};

const TYPE_NAMES: Readonly<Record<string, string>> = {
  object: 'a map',
  array: 'a list',
  string: 'a string',
  integer: 'a whole number',
  number: 'a number',
  boolean: 'a boolean',
};

function wrongType(path: Path, schema: SchemaNode, value: unknown): Problem {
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
