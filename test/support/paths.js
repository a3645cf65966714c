import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readDocuments } from '#dist/yaml/documents.js';

export const ROOT = join(import.meta.dirname, '..', '..');
export const RECORDED_MERGES = join(ROOT, 'test', 'model', 'recorded-merges.jsonl');
export const EXAMPLES = join(ROOT, 'manifests', 'examples');

/** A path among the original operators' own manifests and CRDs, which are not ours to ship. */
export function upstream(...parts) {
  return join(process.env.UPSTREAM_DIR ?? '', ...parts);
}

export const hasUpstream = Boolean(process.env.UPSTREAM_DIR);
if (hasUpstream && !existsSync(upstream())) throw new Error('UPSTREAM_DIR is set, but does not exist');

/** Test options for one that reads `upstream()`. */
export const needsUpstream = { skip: !hasUpstream && 'UPSTREAM_DIR is not set' };

/** A path among the objects that the original operators really made, which are not ours to ship either. */
export function originals(...parts) {
  return join(process.env.ORIGINALS_DIR ?? '', ...parts);
}

/** Test options for one that reads `originals()`. */
export const needsOriginals = { skip: !process.env.ORIGINALS_DIR && 'ORIGINALS_DIR is not set' };

export function yamlFilesIn(directory) {
  return readdirSync(directory)
    .filter((name) => name.endsWith('.yaml'))
    .map((name) => join(directory, name));
}

export function parseObjects(text) {
  return readDocuments(Buffer.from(text), 'text').map(({ object }) => object);
}

export function readObjects(file) {
  return parseObjects(readFileSync(file));
}

export function examplesOf({ type }) {
  return yamlFilesIn(EXAMPLES)
    .flatMap(readObjects)
    .filter(({ kind }) => kind === type.kind);
}

/** A directory that goes when the test ends. */
export function scratch(t) {
  const directory = mkdtempSync(join(tmpdir(), 'keelhook-'));
  t.teardown(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}
