// Builders of TypeBox schemas. Each demands a description, which is what `kubectl explain` shows.
// They are imported one by one, since `Type` would bring all of TypeBox into each start.
import {
  Array as ArrayOf,
  Boolean as BooleanOf,
  Integer as IntegerOf,
  Number as NumberOf,
  Object as ObjectOf,
  Optional,
  type Static,
  String as StringOf,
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
  Unsafe,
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
  return StringOf({ description, ...rules, ...(pattern && { pattern: patternText(pattern) }) } as StringOptions);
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
  return IntegerOf({ description, minimum, maximum });
}

/** With or without a fraction. */
export function number(description: string, minimum?: number, maximum?: number): TNumber {
  return NumberOf({ description, minimum, maximum });
}

export function boolean(description: string): TBoolean {
  return BooleanOf({ description });
}

export function choice<const Value extends string>(description: string, values: readonly Value[]): TUnsafe<Value> {
  return Unsafe<Value>({ type: 'string', description, enum: values });
}

export function list<Item extends TSchema>(
  description: string,
  items: Item,
  rules: { minItems?: number; maxItems?: number; keyedBy?: string } = {},
): TArray<Item> {
  return ArrayOf(items, { description, ...rules });
}

export function map<Value extends TSchema>(
  description: string,
  values: Value,
  keys?: FormatName,
): TUnsafe<Record<string, Static<Value>>> {
  const propertyNames = keys === undefined ? {} : { propertyNames: { format: keys } };
  return Unsafe({ type: 'object', description, additionalProperties: values, ...propertyNames });
}

/** Named fields. Any other is stored, hidden from the kind's code, and named in a warning. */
export function block<Fields extends TProperties>(description: string, fields: Fields): TObject<Fields> {
  return ObjectOf(fields, { description });
}

/** An object whose content is not checked; `T` is only an assertion. */
export function opaque<T extends object>(description: string): TUnsafe<T> {
  return Unsafe<T>({ type: 'object', description });
}

type OptionalFields<Fields extends TProperties> = { [Name in keyof Fields]: TOptional<Fields[Name]> };

/** Marks each field as one that may be left out, or be `null`. */
export function optional<Fields extends TProperties>(fields: Fields): OptionalFields<Fields> {
  const entries = Object.entries(fields).map(([name, schema]) => [name, Optional(schema)]);
  return Object.fromEntries(entries) as OptionalFields<Fields>;
}
