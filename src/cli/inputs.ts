import { readdir, readFile, stat } from 'node:fs/promises';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { safeMessage } from '../kit/base/errors.ts';
import { type FileContent, type FileDocument, readContent } from '../yaml/documents.ts';
import { Unreadable } from '../yaml/source-text.ts';

export interface Inputs {
  readonly documents: readonly FileDocument[];
  /** One for each file that could not be read. The others are read all the same. */
  readonly failures: readonly Unreadable[];
}

const CAUSES: Readonly<Record<string, string>> = { ENOENT: 'no such file or directory', EACCES: 'permission denied' };

/**
 * Reads files, directories (their YAML and JSON files, at any depth) and `-` for standard input. With `mayBeEmpty`, an
 * empty List, an empty directory or the null device stands for no objects.
 */
export async function readInputs(paths: readonly string[], { mayBeEmpty = false } = {}): Promise<Inputs> {
  const contents: FileContent[] = [];
  const failures: Unreadable[] = [];
  const attempt = async <T>(file: string, read: () => Promise<T[]>): Promise<T[]> => {
    try {
      return await read();
    } catch (error) {
      const cause = safeMessage(error);
      failures.push(error instanceof Unreadable ? error : new Unreadable({ file }, CAUSES[cause] ?? cause));
      return [];
    }
  };
  for (const path of paths.filter((given) => given !== devNull)) {
    for (const file of await attempt(path, () => filesOf(path))) {
      contents.push(...(await attempt(file, async () => [await read(file)])));
    }
  }
  const documents = contents.flatMap((content) => content.documents);
  // A generator that failed upstream in a pipe must not pass for a clean result.
  const isEmptyOnPurpose = mayBeEmpty && (contents.length === 0 || contents.some(({ isBlank }) => !isBlank));
  if (documents.length + failures.length === 0 && !isEmptyOnPurpose) {
    failures.push(new Unreadable({ file: paths.join(', ') }, 'holds no documents'));
  }
  return { documents, failures };
}

async function read(file: string): Promise<FileContent> {
  if (file === '-') return readContent(await buffer(process.stdin), '<stdin>');
  return readContent(await readFile(file), file);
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
