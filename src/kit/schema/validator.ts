// Checks a value by walking its schema. Compiling the schema to code would cost more at each start than calls gain.
import { problem, type Problem } from '../base/findings.ts';
import { isList, isRecord, type JsonRecord, type Path } from '../base/json.ts';
import { compileWithAjv } from './ajv-validator.ts';
import { formats } from './formats.ts';
import type { SchemaNode } from './node.ts';
import { isPlainSchema } from './plain.ts';
import { badFormat, badKey, missing, notAmong, outOfRange, wrongType } from './problems.ts';

/** Returns every way in which a value breaks the schema, in the order of the schema's fields. */
export type Validator = (value: unknown) => Problem[];

interface Walk {
  /** Grows and shrinks as the walk goes, since few paths are ever reported. */
  readonly path: Path[number][];
  readonly problems: Problem[];
}

/** `root` starts every reported path. */
export function compileValidator(schema: SchemaNode, root: Path): Validator {
  if (!isPlainSchema(schema)) return compileWithAjv(schema, root);
  return (value) => {
    const walk: Walk = { path: [...root], problems: [] };
    check(schema, value, walk);
    return walk.problems;
  };
}

const IS_OF_TYPE: Record<SchemaNode['type'], (value: unknown) => boolean> = {
  object: isRecord,
  array: isList,
  string: (value) => typeof value === 'string',
  integer: Number.isInteger,
  number: Number.isFinite,
  boolean: (value) => typeof value === 'boolean',
};

function check(node: SchemaNode, value: unknown, walk: Walk): void {
  if (!IS_OF_TYPE[node.type](value)) walk.problems.push(wrongType([...walk.path], node, value));
  else if (typeof value === 'string') checkText(node, value, walk);
  else if (typeof value === 'number') checkNumber(node, value, walk);
  else if (isList(value)) checkList(node, value, walk);
  else if (isRecord(value)) checkObject(node, value, walk);
}

function checkMember(node: SchemaNode, key: Path[number], value: unknown, walk: Walk): void {
  walk.path.push(key);
  check(node, value, walk);
  walk.path.pop();
}

function checkNumber({ minimum = -Infinity, maximum = Infinity }: SchemaNode, value: number, walk: Walk): void {
  if (value > maximum) walk.problems.push(outOfRange([...walk.path], maximum, 'less'));
  if (value < minimum) walk.problems.push(outOfRange([...walk.path], minimum, 'more'));
}

function checkText(node: SchemaNode, text: string, walk: Walk): void {
  const { enum: choices, minLength, maxLength, pattern, format } = node;
  const { path, problems } = walk;
  if (choices?.includes(text) === false) problems.push(notAmong([...path], choices));
  if (minLength !== undefined || maxLength !== undefined) {
    checkSize(characterCount(text), minLength, maxLength, 'characters', walk);
  }
  if (pattern !== undefined && !regExpOf(node).test(text)) {
    problems.push(problem([...path], `must match pattern "${pattern}"`, 'BadFormat'));
  }
  if (format !== undefined && !formats[format].test(text)) problems.push(badFormat([...path], format));
}

/** As Kubernetes counts them: a surrogate pair is one. */
function characterCount(text: string): number {
  return text.replace(/[\u{10000}-\u{10FFFF}]/gu, ' ').length;
}

const regExps = new WeakMap<SchemaNode, RegExp>();

function regExpOf(node: SchemaNode): RegExp {
  let regExp = regExps.get(node);
  if (regExp === undefined) regExps.set(node, (regExp = new RegExp(node.pattern ?? '', 'u')));
  return regExp;
}

function checkSize(size: number, least = 0, most = Infinity, unit: string, { path, problems }: Walk): void {
  if (size > most) problems.push(problem([...path], `must not have more than ${most} ${unit}`, 'TooLarge'));
  if (size < least) problems.push(problem([...path], `must not have fewer than ${least} ${unit}`));
}

function checkList({ items, minItems, maxItems }: SchemaNode, list: readonly unknown[], walk: Walk): void {
  checkSize(list.length, minItems, maxItems, 'items', walk);
  if (items !== undefined) list.forEach((item, index) => checkMember(items, index, item, walk));
}

function checkObject(node: SchemaNode, object: JsonRecord, walk: Walk): void {
  const { required, properties = {} } = node;
  checkMap(node, object, walk);
  for (const key of required ?? []) {
    if (!Object.hasOwn(object, key)) walk.problems.push(missing([...walk.path, key]));
  }
  for (const key in properties) {
    if (Object.hasOwn(object, key)) checkMember(properties[key] as SchemaNode, key, object[key], walk);
  }
}

function checkMap({ propertyNames, additionalProperties: values }: SchemaNode, map: JsonRecord, walk: Walk): void {
  if (values === undefined) return;
  const keys = Object.keys(map);
  if (propertyNames !== undefined) {
    const { format } = propertyNames;
    for (const key of keys) if (!formats[format].test(key)) walk.problems.push(badKey([...walk.path, key], format));
  }
  for (const key of keys) checkMember(values, key, map[key], walk);
}
