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
