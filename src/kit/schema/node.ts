import type { TSchema } from '@sinclair/typebox';
import type { FormatName } from './formats.ts';

/** The part of JSON Schema that the kit understands, which is the part that a structural CRD can express. */
export interface SchemaNode {
  readonly type: 'object' | 'array' | 'string' | 'integer' | 'number' | 'boolean';
  readonly description?: string;
  readonly properties?: Readonly<Record<string, SchemaNode>>;
  readonly required?: readonly string[];
  readonly additionalProperties?: SchemaNode;
  readonly propertyNames?: { readonly format: FormatName };
  readonly items?: SchemaNode;
  readonly enum?: readonly string[];
  readonly format?: FormatName;
  readonly minimum?: number;
  readonly maximum?: number;
  readonly minLength?: number;
  readonly maxLength?: number;
  readonly pattern?: string;
  readonly minItems?: number;
  readonly maxItems?: number;
  /** Ours: the item field by which the API server merges a list and refuses repeats. Offline, a rule must do that. */
  readonly keyedBy?: string;
  /** Ours: a number or boolean is accepted here too, and read as its text. */
  readonly anyScalar?: boolean;
  /** Ours: inside this opaque object a null has a meaning, and stays. */
  readonly keepsNulls?: boolean;
}

export function asNode(schema: TSchema): SchemaNode {
  return schema as TSchema & SchemaNode;
}

/** The schema of one property of an object, or `undefined` when the property is unknown. */
export function propertyNode(node: SchemaNode, key: string): SchemaNode | undefined {
  if (node.properties !== undefined && Object.hasOwn(node.properties, key)) return node.properties[key];
  return node.additionalProperties;
}
