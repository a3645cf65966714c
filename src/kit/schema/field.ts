// Builders of TypeBox schemas. Each demands a description, which is what `kubectl explain` shows.
import {
  type Static,
  type StringOptions,
  type TArray,
  type TBoolean,
  type TInteger,
  type TNumber,
  type TObject,
  type TOptional,
  type TProperties,
  type TSchema,
  type TString,
  type TUnsafe,
  Type,
} from '@sinclair/typebox';
import type { FormatName } from './formats.ts';
import { patternText } from './pattern.ts';

export interface TextRules {
  readonly format?: FormatName;
  /** Matches anywhere in the text, unless it has `^` and `$`. */
  readonly pattern?: string | RegExp;
  /** In characters. */
  readonly minLength?: number;
  readonly maxLength?: number;
}

export function string(description: string, rules: TextRules = {}): TString {
  const { pattern } = rules;
  return Type.String({ description, ...rules, ...(pattern && { pattern: patternText(pattern) }) } as StringOptions);
}

/** A string that people also write as a bare number or boolean, as in a map of options. Code sees its text. */
export function text(description: string, rules: TextRules = {}): TString {
  return string(description, { anyScalar: true, ...rules } as TextRules);
}

export function quantity(description: string): TString {
  return text(description, { format: 'quantity' });
}

/** Both bounds are required: they are all that limits a write to `/scale`, which no webhook sees. */
export function integer(description: string, minimum: number, maximum: number): TInteger {
  return Type.Integer({ description, minimum, maximum });
}

/** With or without a fraction. */
export function number(description: string, minimum?: number, maximum?: number): TNumber {
  return Type.Number({ description, minimum, maximum });
}

export function boolean(description: string): TBoolean {
  return Type.Boolean({ description });
}

export function choice<const Value extends string>(description: string, values: readonly Value[]): TUnsafe<Value> {
  return Type.Unsafe<Value>({ type: 'string', description, enum: values });
}

export function list<Item extends TSchema>(
  description: string,
  items: Item,
  rules: { minItems?: number; maxItems?: number; keyedBy?: string } = {},
): TArray<Item> {
  return Type.Array(items, { description, ...rules });
}

export function map<Value extends TSchema>(
  description: string,
  values: Value,
  keys?: FormatName,
): TUnsafe<Record<string, Static<Value>>> {
  const propertyNames = keys === undefined ? {} : { propertyNames: { format: keys } };
  return Type.Unsafe({ type: 'object', description, additionalProperties: values, ...propertyNames });
}

/** Named fields. Any other is stored, hidden from the kind's code, and named in a warning. */
export function block<Fields extends TProperties>(description: string, fields: Fields): TObject<Fields> {
  return Type.Object(fields, { description });
}

/** An object whose content is not checked; `T` is only an assertion. */
export function opaque<T extends object>(description: string): TUnsafe<T> {
  return Type.Unsafe<T>({ type: 'object', description });
}

type OptionalFields<Fields extends TProperties> = { [Name in keyof Fields]: TOptional<Fields[Name]> };

/** Marks each field as one that may be left out, or be `null`. */
export function optional<Fields extends TProperties>(fields: Fields): OptionalFields<Fields> {
  const entries = Object.entries(fields).map(([name, schema]) => [name, Type.Optional(schema)]);
  return Object.fromEntries(entries) as OptionalFields<Fields>;
}
