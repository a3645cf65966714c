import coerce from 'semver/functions/coerce.js';

export interface ImageReference {
  readonly repository: string;
  readonly tag?: string;
  readonly digest?: string;
}

/** A colon before the last slash belongs to the registry's port, not to a tag. */
export function parseImage(image: string): ImageReference {
  const [name = '', digest] = image.split('@');
  const colon = name.lastIndexOf(':');
  if (colon <= name.lastIndexOf('/')) return { repository: name, digest };
  return { repository: name.slice(0, colon), tag: name.slice(colon + 1), digest };
}

/** Whether the reference can come to mean another image, so that a restart changes versions. */
export function isFloatingImage(image: string): boolean {
  const { tag = 'latest', digest } = parseImage(image);
  return digest === undefined && tag === 'latest';
}

/** By the numbers that a tag starts with, as in `v7.2-alpine`. A tag without any is below none, and none is below it. */
export function isBelow(tag: string, other: string): boolean {
  const [a, b] = [tag, other].map((text) => (/^v?\d+(?:$|[.-])/.test(text) ? coerce(text, { loose: true }) : null));
  return a && b ? a.compare(b) < 0 : false;
}

/** Such as `7.2` for `v7.2.4`, and `7` for `7-alpine`. */
export function minorSeries(tag: string): string {
  return /^v?(\d+(?:\.\d+)?)(?:$|[.-])/.exec(tag)?.[1] ?? '';
}
