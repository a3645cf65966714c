// Edits of the examples, compared in this process.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { operators } from '#dist/operators/index.js';
import { compare } from '#dist/preview/diff/compare.js';
import { readDocuments } from '#dist/yaml/documents.js';
import { EXAMPLES } from './paths.js';

export const example = (name) => readFileSync(join(EXAMPLES, `${name}.yaml`), 'utf8');

/** Fails when the text is not there, so that no test compares a file with itself by mistake. */
export function edited(text, ...replacements) {
  return replacements.reduce((result, [from, to]) => {
    if (result.replace(from, to) === result) throw new Error(`${from} is not in the manifest`);
    return result.replace(from, to);
  }, text);
}

/** Each side is YAML, or an object. */
export function changesOf(old, next, served = operators) {
  const read = (side, file) => readDocuments(Buffer.from(typeof side === 'string' ? side : JSON.stringify(side)), file);
  return compare(served, read(old, 'old'), read(next, 'new'));
}

export async function editOf(name, ...replacements) {
  const [change] = await changesOf(example(name), edited(example(name), ...replacements));
  return change;
}
