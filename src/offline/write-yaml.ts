import { stringify } from 'yaml';
import { kubectlScalars } from './scalars.ts';

/** Quotes every string that kubectl would read as something else, such as `on` or `0755`. */
export function toYamlDocuments(objects: readonly unknown[]): string {
  const options = { compat: kubectlScalars, aliasDuplicateObjects: false, lineWidth: 0 };
  return objects.map((object) => stringify(object, options)).join('---\n');
}
