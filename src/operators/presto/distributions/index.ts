import type { WrittenSpec } from '../schema.ts';
import { type Distribution, isImageOf } from './distribution.ts';
import { legacy, prestodb } from './presto.ts';
import { trino } from './trino.ts';

export type Layout = NonNullable<WrittenSpec['layout']>;

export const DISTRIBUTIONS: Readonly<Record<Layout, Distribution>> = { prestodb, trino, legacy };

/** Only `trino` is stored, by the defaults. The other two are worked out on each sync, and follow a change of image. */
export function distributionOf({ layout, image }: { layout?: Layout; image: string }): Distribution {
  return DISTRIBUTIONS[layout ?? (isImageOf(image, prestodb) ? 'prestodb' : 'legacy')];
}
