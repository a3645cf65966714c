// Tells the schemas that `field` makes from those with more of JSON Schema, or with a mistake, which are left to ajv.
import { isList, isRecord, valueAt } from '../base/json.ts';
import { formats } from './formats.ts';
import { patternProblem } from './pattern.ts';

type Rules = Readonly<Record<string, (value: unknown) => boolean>>;

const anything = (): boolean => true;
const isFormat = (name: unknown): boolean => typeof name === 'string' && Object.hasOwn(formats, name);
const isNames = (names: unknown): boolean => isList(names) && names.every((name) => typeof name === 'string');

const COMMON = { type: anything, description: anything, anyScalar: anything, keyedBy: anything, keepsNulls: anything };
const NUMBER = { ...COMMON, minimum: Number.isFinite, maximum: Number.isFinite };
const BLOCK: Rules = {
  ...COMMON,
  required: isNames,
  properties: arePlainFields,
};
const MAP: Rules = {
  ...COMMON,
  additionalProperties: isPlainSchema,
  propertyNames: (keys) => isFormat(valueAt(keys, ['format'])) && Object.keys(keys as object).length === 1,
};
const BY_TYPE = new Map<unknown, Rules>(
  Object.entries({
    boolean: COMMON,
    integer: NUMBER,
    number: NUMBER,
    string: {
      ...COMMON,
      enum: (choices) => isList(choices) && choices.length > 0,
      format: isFormat,
      pattern: (pattern) => patternProblem(pattern) === undefined,
      minLength: Number.isFinite,
      maxLength: Number.isFinite,
    },
    array: { ...COMMON, items: isPlainSchema, minItems: Number.isFinite, maxItems: Number.isFinite },
  } satisfies Record<string, Rules>),
);

/** Schemas share many blocks. */
const plainFields = new WeakSet();

function arePlainFields(fields: unknown): boolean {
  if (!isRecord(fields)) return false;
  if (!plainFields.has(fields) && Object.values(fields).every(isPlainSchema)) plainFields.add(fields);
  return plainFields.has(fields);
}

export function isPlainSchema(node: unknown): boolean {
  if (!isRecord(node)) return false;
  const ofObject = node.properties ? BLOCK : node.additionalProperties ? MAP : COMMON;
  const rules: Rules | undefined = node.type === 'object' ? ofObject : BY_TYPE.get(node.type);
  if (rules === undefined) return false;
  for (const key in node) if (node[key] !== undefined && rules[key]?.(node[key]) !== true) return false;
  return true;
}
