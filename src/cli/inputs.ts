import { createReadStream } from 'node:fs';
import { readdir, readFile, stat } from 'node:fs/promises';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { safeMessage } from '../kit/base/errors.ts';
import { InputBudget } from '../yaml/budget.ts';
import { type FileContent, type FileDocument, inNamespace, readContent } from '../yaml/documents.ts';
import { Unreadable } from '../yaml/source-text.ts';

export interface Inputs {
  readonly documents: readonly FileDocument[];
  /** One for each file that could not be read. The others are read all the same. */
  readonly failures: readonly Unreadable[];
}

interface InputOptions {
  /** An empty List, an empty directory or the null device stands for no objects. */
  readonly mayBeEmpty?: boolean;
  /** Of a document that names none. */
  readonly namespace?: string;
}

const CAUSES: Readonly<Record<string, string>> = { ENOENT: 'no such file or directory', EACCES: 'permission denied' };

/** Reads files, directories (their YAML and JSON files, at any depth) and `-` for standard input. */
export async function readInputs(
  paths: readonly string[],
  { mayBeEmpty = false, namespace = '' }: InputOptions = {},
): Promise<Inputs> {
  const budget = new InputBudget();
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
      if (budget.isSpent) break;
      contents.push(...(await attempt(file, async () => [await read(file, budget)])));
    }
  }
  const documents = contents
    .flatMap((content) => content.documents)
    .map((document) => (namespace === '' ? document : inNamespace(document, namespace)));
  // A generator that failed upstream in a pipe must not pass for a clean result.
  const isEmptyOnPurpose = mayBeEmpty && (contents.length === 0 || contents.some(({ isBlank }) => !isBlank));
  if (documents.length + failures.length === 0 && !isEmptyOnPurpose) {
    failures.push(new Unreadable({ file: paths.join(', ') }, 'holds no documents'));
  }
  return { documents, failures };
}

async function read(path: string, budget: InputBudget): Promise<FileContent> {
  const file = path === '-' ? '<stdin>' : path;
  return readContent(await bytesOf(path, file, budget), file, { budget });
}

async function bytesOf(path: string, file: string, budget: InputBudget): Promise<Buffer> {
  const entry = path === '-' ? undefined : await stat(path);
  if (entry?.isFile() === true) {
    budget.spendBytes(entry.size, file);
    return readFile(path);
  }
  // A pipe has no size, and may have no end.
  const chunks: Buffer[] = [];
  for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
    budget.spendBytes(chunk.length, file);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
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
