import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { KeelhookError, safeMessage } from '../kit/errors.ts';
import { readDocuments, type SourceDocument } from '../offline/documents.ts';

export interface Inputs {
  readonly documents: readonly SourceDocument[];
  /** One message for each file that could not be read. The others are read all the same. */
  readonly failures: readonly string[];
}

const CAUSES: Readonly<Record<string, string>> = { ENOENT: 'no such file or directory', EACCES: 'permission denied' };

/** Reads files, directories (their YAML and JSON files, at any depth) and `-` for standard input. */
export async function readInputs(paths: readonly string[]): Promise<Inputs> {
  const documents: SourceDocument[][] = [];
  const failures: string[] = [];
  const attempt = async <T>(path: string, read: () => Promise<T[]>): Promise<T[]> => {
    try {
      return await read();
    } catch (error) {
      const cause = safeMessage(error);
      failures.push(error instanceof KeelhookError ? cause : `${path}: ${CAUSES[cause] ?? cause}`);
      return [];
    }
  };
  for (const path of paths) {
    for (const file of await attempt(path, () => filesOf(path))) documents.push(await attempt(file, () => read(file)));
  }
  const all = documents.flat();
  // A generator that failed upstream in a pipe must not pass for a clean result.
  if (all.length + failures.length === 0) failures.push(`${paths.join(', ')}: holds no documents`);
  return { documents: all, failures };
}

async function read(file: string): Promise<SourceDocument[]> {
  if (file === '-') return readDocuments(await buffer(process.stdin), '<stdin>');
  return readDocuments(await readFile(file), file);
}

async function filesOf(path: string): Promise<string[]> {
  return path !== '-' && (await stat(path)).isDirectory() ? manifestsUnder(path) : [path];
}

async function manifestsUnder(directory: string): Promise<string[]> {
  const files: string[][] = [];
  for (const entry of await readdir(directory, { withFileTypes: true })) {
    if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
    const path = join(directory, entry.name);
    if (entry.isDirectory()) files.push(await manifestsUnder(path));
    else if (/\.(?:ya?ml|json)$/i.test(entry.name)) files.push([path]);
  }
  return files.flat().sort();
}
