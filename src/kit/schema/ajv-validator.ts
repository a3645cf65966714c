// For a user's schema with keywords of JSON Schema that `field` does not offer, such as `uniqueItems`.
import { Ajv, type DefinedError, type Options } from 'ajv';
import type { ProblemCode } from '../base/finding-codes.ts';
import { problem, type Problem } from '../base/findings.ts';
import { type Path, pathOfPointer } from '../base/json.ts';
import { type FormatName, formatTests } from './formats.ts';
import type { SchemaNode } from './node.ts';
import { badFormat, badKey, missing, notAmong, outOfRange, wrongType } from './problems.ts';
import { withSharedBlocks } from './shared-blocks.ts';

const AJV_OPTIONS: Options = {
  allErrors: true,
  verbose: true,
  ownProperties: true,
  keywords: ['anyScalar', 'keyedBy', 'keepsNulls'],
  formats: formatTests,
  strictTypes: false,
  // Checking each schema against the meta-schema would double the time to compile it.
  validateSchema: false,
  meta: false,
  inlineRefs: false,
};

let ajv: Ajv | undefined;

/** Fails at once on a schema that ajv does not understand. */
export function compileWithAjv(schema: SchemaNode, root: Path): (value: unknown) => Problem[] {
  ajv ??= new Ajv(AJV_OPTIONS);
  const validate = ajv.compile(withSharedBlocks(schema));
  return (value) => {
    if (validate(value)) return [];
    const errors = validate.errors as DefinedError[];
    // The errors refer to the value, which should not outlive this call.
    validate.errors = null;
    const mistyped = new Set(errors.filter(({ keyword }) => keyword === 'type').map((error) => error.instancePath));
    return errors
      .filter(({ keyword, instancePath }) => keyword === 'type' || !mistyped.has(instancePath))
      .filter(({ keyword }) => keyword !== 'propertyNames')
      .map((error) => toProblem(error, [...root, ...pathOfPointer(value, error.instancePath)]));
  };
}

function toProblem(error: DefinedError, path: Path): Problem {
  switch (error.keyword) {
    case 'required':
      return missing([...path, error.params.missingProperty]);
    case 'type':
      return wrongType(path, error.parentSchema as SchemaNode, error.data);
    case 'enum':
      return notAmong(path, error.params.allowedValues);
    case 'format': {
      const format = error.params.format as FormatName;
      return error.propertyName === undefined ? badFormat(path, format) : badKey([...path, error.propertyName], format);
    }
    case 'minimum':
      return outOfRange(path, error.params.limit, 'more');
    case 'maximum':
      return outOfRange(path, error.params.limit, 'less');
    default:
      return problem(path, error.message?.replace('NOT', 'not') ?? 'is not valid', CODES[error.keyword]);
  }
}

const CODES: Readonly<Record<string, ProblemCode>> = {
  pattern: 'BadFormat',
  maxLength: 'TooLarge',
  maxItems: 'TooLarge',
};
