import { _, Ajv } from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';
import { AJV_OPTIONS, compiledSchemas } from '#dist/kit/schema/compiler.js';
import { validatorName } from '#dist/kit/schema/precompiled.js';
import { withSharedBlocks } from '#dist/kit/schema/shared-blocks.js';

/** The code of a validator for each of our own schemas, by the name under which precompiled.ts looks for it. */
export async function validatorSources() {
  await compileOwnSchemas();
  const ajv = new Ajv({ ...AJV_OPTIONS, code: { source: true, formats: _`formats` } });
  const moduleOf = (schema) => `export default function (formats) {
    const module = {};
    ${standaloneCode(ajv, ajv.compile(withSharedBlocks(schema)))}
    return module.exports;
  }`;
  return new Map([...compiledSchemas].map((schema) => [validatorName(schema), moduleOf(schema)]));
}

/** Readers are made when their module loads, but for those of install settings. */
async function compileOwnSchemas() {
  await import('#dist/kit/contract/parent.js');
  const { operators, withSettings } = await import('#dist/index.js');
  for (const operator of operators) withSettings(operator, {});
}
