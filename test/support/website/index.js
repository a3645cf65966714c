// A kind as a lone file of JavaScript, outside any project, with a manifest of it.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const files = Object.fromEntries(
  ['website.mjs', 'hello.yaml'].map((name) => [name, readFileSync(join(import.meta.dirname, name), 'utf8')]),
);

export function saveFiles(directory) {
  for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);
  return directory;
}
