import { distance } from 'fastest-levenshtein';
import { fieldName } from '../base/findings.ts';
import type { Path } from '../base/json.ts';
import { propertyNode, type SchemaNode } from './node.ts';

/** The name that was probably meant, whatever its letter case, hyphens and underscores. */
export function closestName(typed: string, names: readonly string[]): string | undefined {
  const plain = (name: string): string => name.toLowerCase().replace(/[-_ ]/g, '');
  const wanted = plain(typed);
  let best: { name?: string; edits: number } = { edits: wanted.length < 4 ? 2 : 3 };
  for (const name of names) {
    const other = plain(name);
    const edits = Math.abs(other.length - wanted.length) < best.edits ? distance(wanted, other) : Infinity;
    if (edits < best.edits) best = { name, edits };
  }
  return best.name;
}

/** What to append to the message about an unknown field of a spec, whose path starts with `spec`. Often nothing. */
export function didYouMean(specSchema: SchemaNode, path: Path): string {
  const key = String(path.at(-1));
  const block = path.slice(0, -1);
  const fieldsAt = (at: Path): string[] => Object.keys(schemaAt(specSchema, at)?.properties ?? {});
  const fields = fieldsAt(block);
  const misspelt = closestName(key, fields);
  if (misspelt !== undefined) return `; did you mean ${misspelt}?`;
  // The right name, indented wrongly.
  const homes = [block.slice(0, -1), ...fields.map((name) => [...block, name])]
    .filter((at) => fieldsAt(at).includes(key))
    .map((at) => fieldName([...at, key]));
  return homes.length === 0 ? '' : `; did you mean ${homes.slice(0, 3).join(' or ')}?`;
}

/** `undefined` outside the spec, and for a field that is unknown or unchecked. */
export function schemaAt(specSchema: SchemaNode, [root, ...rest]: Path): SchemaNode | undefined {
  return rest.reduce<SchemaNode | undefined>(
    (node, key) => (typeof key === 'number' ? node?.items : node && propertyNode(node, key)),
    root === 'spec' ? specSchema : undefined,
  );
}
