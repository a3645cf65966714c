// Checked before anything else reads a value, so that no later walk can exhaust the stack, and no rule a second.
import { problem, type Problem } from '../base/findings.ts';
import { isList, type JsonRecord, type Path } from '../base/json.ts';
import { propertyNode, type SchemaNode } from './node.ts';

export const MAX_DEPTH = 100;
/** Fields, entries and items, at any depth. The largest manifests have a few thousand. */
export const MAX_VALUES = 50_000;

/** Why a value is too deep or too large to be read, if it is. */
export function excessIn(schema: SchemaNode, value: unknown): Problem | undefined {
  const count = { values: 0 };
  const tooDeep = walk(value, 1, count);
  if (tooDeep !== undefined) {
    return problem(declaredPart(schema, tooDeep.reverse()), `is nested more than ${MAX_DEPTH} levels deep`, 'TooLarge');
  }
  return count.values > MAX_VALUES ? problem([], 'holds more than 50,000 values', 'TooLarge') : undefined;
}

/** Counts until there are too many. Returns the way to what lies too deep, innermost first. */
function walk(holder: unknown, depth: number, count: { values: number }): Path[number][] | undefined {
  if (typeof holder !== 'object' || holder === null) return undefined;
  if (depth > MAX_DEPTH) return [];
  for (const key of isList(holder) ? holder.keys() : Object.keys(holder)) {
    if (++count.values > MAX_VALUES) break;
    const tooDeep = walk((holder as JsonRecord)[key], depth + 1, count);
    if (tooDeep !== undefined) return [...tooDeep, key];
  }
  return undefined;
}

/** A path as far as the schema follows it, which is as much as helps a reader. */
function declaredPart(node: SchemaNode, [key, ...rest]: Path): Path {
  if (key === undefined || node.type !== (typeof key === 'number' ? 'array' : 'object')) return [];
  const child = typeof key === 'number' ? node.items : propertyNode(node, key);
  return [key, ...(child === undefined ? [] : declaredPart(child, rest))];
}
