import { realpathSync, statSync } from 'node:fs';
import nodeModule from 'node:module';
import { extname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { KeelhookError, safeMessage, stackFrames } from '../kit/base/errors.ts';
import type { JsonRecord } from '../kit/base/json.ts';

type Resolve = (specifier: string, context: unknown, next: (specifier: string, context: unknown) => unknown) => unknown;

/** The public API. In the bundle too, this code is one folder below it. */
const PACKAGE_URL = new URL(import.meta.url.endsWith('.cjs') ? '../index.mjs' : '../index.js', import.meta.url).href;
const MODULE_EXTENSIONS = ['.js', '.mjs', '.cjs', '.ts', '.mts', '.cts'];

/**
 * Imports a file whose `keelhook` is this very package. `refuse` makes the error from a cause. With `hasOneCopy`, all
 * that the file imports finds the same `keelhook` as it does.
 */
export async function importUserModule(
  file: string,
  refuse: (cause: string) => Error,
  hasOneCopy = false,
): Promise<JsonRecord> {
  const cause = fileProblem(file);
  if (cause !== undefined) throw refuse(cause);
  // On Node.js 20, lending takes a thread, and a third of the start.
  if (!hasOneCopy || !findsThisPackage(file)) lendThisPackage();
  try {
    return (await import(pathToFileURL(resolve(file)).href)) as JsonRecord;
  } catch (error) {
    throw refuse(importProblem(error, file));
  }
}

function fileProblem(file: string): string | undefined {
  try {
    if (!statSync(file).isFile()) return 'it is not a file';
  } catch (error) {
    const code = safeMessage(error);
    return code === 'ENOENT' ? 'no such file' : `it cannot be read: ${code}`;
  }
  return MODULE_EXTENSIONS.includes(extname(file)) ? undefined : 'it must be a JavaScript or TypeScript module';
}

/** The message is shown: it comes from the user's own code, before any object or secret has been read. */
function importProblem(error: unknown, file: string): string {
  if (error instanceof KeelhookError) return error.message;
  if (!(error instanceof Error)) return `it threw ${String(error)}`;
  if (safeMessage(error) === 'ERR_UNKNOWN_FILE_EXTENSION' && /"\.[cm]?ts"/.test(error.message)) {
    const advice = 'use Node.js 22.18 or later, or compile it to JavaScript';
    return `Node.js ${process.versions.node} cannot strip TypeScript's types; ${advice}`;
  }
  if (/outside a module|Unexpected token 'export'/.test(error.message)) {
    return 'it was read as CommonJS; name it .mjs or .mts, or set "type": "module" in package.json';
  }
  const ours = new URL('.', PACKAGE_URL).href;
  const place = stackFrames(error).find((frame) => frame.includes('file:') && !frame.includes(ours));
  // Node.js keeps the position of a syntax error to itself.
  const isUnparsed = error instanceof SyntaxError && !('code' in error) && !error.message.includes('export named');
  const where = place ?? (isUnparsed ? `"node --check ${file}" shows where` : undefined);
  return `${error.name}: ${error.message}${where === undefined ? '' : `\n    ${where}`}`;
}

function findsThisPackage(file: string): boolean {
  try {
    return pathToFileURL(nodeModule.createRequire(realpathSync(file)).resolve('keelhook')).href === PACKAGE_URL;
  } catch {
    return false;
  }
}

let isLent = false;

/** A lone file has no node_modules, and another copy of the package may be of another version. */
function lendThisPackage(): void {
  if (isLent) return;
  isLent = true;
  const { registerHooks } = nodeModule as { registerHooks?: (hooks: { resolve: Resolve }) => void };
  if (registerHooks !== undefined) {
    registerHooks({ resolve: (name, context, next) => next(name === 'keelhook' ? PACKAGE_URL : name, context) });
    return;
  }
  // Before Node.js 22.15, a hook is a module that runs in another thread.
  const hook = `export const resolve = (name, context, next) =>
    next(name === 'keelhook' ? ${JSON.stringify(PACKAGE_URL)} : name, context);`;
  nodeModule.register(`data:text/javascript,${encodeURIComponent(hook)}`);
}
