import { isList, isRecord, type JsonRecord, type Path, setOwn, withoutNulls } from '../base/json.ts';
import { propertyNode, type SchemaNode } from './node.ts';

/**
 * Copies a value into the form that a kind's code sees: no nulls, no unknown fields, and text wherever the schema
 * takes any scalar. A value of the wrong type stays as it is, for the validator to report.
 */
export function normalize(node: SchemaNode, value: unknown, root: Path, unknownFields: Path[]): unknown {
  return copyOf(node, value, { path: [...root], unknownFields });
}

interface Walk {
  /** Grows and shrinks as the walk goes, since few paths are ever reported. */
  readonly path: Path[number][];
  readonly unknownFields: Path[];
}

function copyOf(node: SchemaNode, value: unknown, walk: Walk): unknown {
  if (typeof value === 'string') return value;
  if (node.anyScalar === true) return asText(value);
  // Beyond every maximum, which the validator will say.
  if (typeof value === 'bigint') return Number(value);
  if (node.type === 'object' && isRecord(value)) return copyOfObject(node, value, walk);
  const { items } = node;
  if (items === undefined || !isList(value)) return value;
  return value.map((item, index) => copyOfMember(items, index, item, walk));
}

function copyOfObject(node: SchemaNode, value: JsonRecord, walk: Walk): unknown {
  if (node.keepsNulls === true) return structuredClone(value);
  if (node.properties === undefined && node.additionalProperties === undefined) return withoutNulls(value);
  const copy: JsonRecord = {};
  for (const key in value) {
    const item = value[key];
    if (item === null || item === undefined) continue;
    const child = propertyNode(node, key);
    if (child === undefined) walk.unknownFields.push([...walk.path, key]);
    else setOwn(copy, key, copyOfMember(child, key, item, walk));
  }
  return copy;
}

function copyOfMember(node: SchemaNode, key: Path[number], value: unknown, walk: Walk): unknown {
  walk.path.push(key);
  const copy = copyOf(node, value, walk);
  walk.path.pop();
  return copy;
}

/** A `number` beyond 2^53 is a float that may have lost digits, so it is left to be refused. */
function asText(value: unknown): unknown {
  const exact = typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return exact || typeof value === 'boolean' || typeof value === 'bigint' ? String(value) : value;
}
