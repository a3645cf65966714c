// The bundle's compiler.ts. The build has compiled our own schemas, so only a user's kind needs ajv.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { ValidateFunction } from 'ajv';
import type * as Compiler from './compiler.ts';
import { formatTests } from './formats.ts';
import type { SchemaNode } from './node.ts';

interface Precompiled {
  default(formats: typeof formatTests): ValidateFunction;
}

const load = createRequire(import.meta.url);

/** Named by content, so that a schema can only ever find its own code. */
export function validatorName(schema: SchemaNode): string {
  return createHash('sha256').update(JSON.stringify(schema)).digest('hex').slice(0, 32);
}

export function compile(schema: SchemaNode): () => ValidateFunction {
  const file = `../validators/${validatorName(schema)}.cjs`;
  if (!existsSync(new URL(file, import.meta.url))) {
    return (load('../on-demand/compiler.cjs') as typeof Compiler).compile(schema);
  }
  let validate: ValidateFunction | undefined;
  return () => (validate ??= (load(file) as Precompiled).default(formatTests));
}
