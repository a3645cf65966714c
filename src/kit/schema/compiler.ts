// Turns a schema into code at run time. The bundle puts precompiled.ts in its place.
import { Ajv, type Options, type ValidateFunction } from 'ajv';
import { formatTests } from './formats.ts';
import type { SchemaNode } from './node.ts';
import { withSharedBlocks } from './shared-blocks.ts';

export const AJV_OPTIONS: Options = {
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

const ajv = new Ajv(AJV_OPTIONS);

/** From this the build learns which schemas to compile ahead. */
export const compiledSchemas = new Set<SchemaNode>();

/** Fails at once on a schema that ajv does not understand. The result gives the compiled function. */
export function compile(schema: SchemaNode): () => ValidateFunction {
  const validate = ajv.compile(withSharedBlocks(schema));
  compiledSchemas.add(schema);
  return () => validate;
}
