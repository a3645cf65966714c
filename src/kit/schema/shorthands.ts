// Shapes that many schemas share. They are kept out of `field`, all of which is public.
import type { TInteger, TObject, TProperties } from '@sinclair/typebox';
import * as field from './field.ts';

export const MAX_INT32 = 2 ** 31 - 1;

/** A block whose fields may all be left out. */
export function optionalBlock<Fields extends TProperties>(
  description: string,
  fields: Fields,
): TObject<ReturnType<typeof field.optional<Fields>>> {
  return field.block(description, field.optional(fields));
}

export function countField(description: string): TInteger {
  return field.integer(description, 0, MAX_INT32);
}
