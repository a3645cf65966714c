// A project is a package whose package.json has a "keelhook" section, as `keelhook init` writes it.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { KeelhookError, safeMessage } from '../kit/base/errors.ts';
import { parseOrNothing } from '../kit/base/exact-json.ts';
import { problem, summarize } from '../kit/base/findings.ts';
import { valueAt } from '../kit/base/json.ts';
import type { Operator } from '../kit/contract/operator.ts';
import * as field from '../kit/schema/field.ts';
import { asNode } from '../kit/schema/node.ts';
import { compileReader } from '../kit/schema/reader.ts';

export interface Project {
  /** The modules that export its kinds and policies. */
  readonly files: readonly string[];
  /** Those that it asks for. It gets no others. */
  readonly builtIn: readonly Operator[];
  /** It depends on nothing else, so no library can bring another copy of Keelhook. */
  readonly needsOnlyKeelhook: boolean;
  /** A source file that was changed after the last build. */
  readonly unbuilt?: string;
}

interface Section {
  readonly operators: readonly string[];
  readonly builtIn?: readonly string[];
  readonly source?: string;
}

const MODULE = /(?<!\.(?:d|test|spec))\.[cm]?[jt]s$/;

/** That of the nearest package.json, as npm finds it. */
export function findProject(all: readonly Operator[], directory = process.cwd()): Project | undefined {
  const file = join(directory, 'package.json');
  if (!existsSync(file)) return dirname(directory) === directory ? undefined : findProject(all, dirname(directory));
  const refuse = (cause: string): KeelhookError =>
    new KeelhookError('InvalidConfiguration', `${shown(file)}: ${cause}`);
  const content = contentOf(file, refuse);
  const section = valueAt(content, ['keelhook']);
  if (section === undefined) return undefined;
  const { operators, builtIn = [], source } = readSection(section, all, refuse);
  const paths = operators.map((path) => resolve(directory, path));
  const files = paths.flatMap((path, index) => {
    const modules = modulesAt(path);
    if (modules.length > 0) return modules;
    const state = existsSync(path) ? 'holds no module' : 'does not exist';
    throw refuse(`keelhook.operators[${index}]: ${shown(path)} ${state}; has the project been built?`);
  });
  return {
    files: files.map(shown),
    builtIn: all.filter(({ definition }) => builtIn.includes(definition.name)),
    needsOnlyKeelhook: Object.keys(valueAt(content, ['dependencies']) ?? {}).join() === 'keelhook',
    unbuilt: source === undefined ? undefined : newerThan(files, resolve(directory, source)),
  };
}

/** Another package's broken file is not ours to refuse. A project's is: its kinds would go unchecked. */
function contentOf(file: string, refuse: (cause: string) => Error): unknown {
  let text: string;
  try {
    text = readFileSync(file, 'utf8');
  } catch (error) {
    throw refuse(`it cannot be read: ${safeMessage(error)}`);
  }
  const content = parseOrNothing(text.replace(/^\uFEFF/, ''));
  if (content === undefined && /"keelhook"\s*:\s*\{/.test(text)) throw refuse('it is not valid JSON');
  return content;
}

function readSection(section: unknown, all: readonly Operator[], refuse: (cause: string) => Error): Section {
  const path = field.string('A path, from the package.json.', { minLength: 1 });
  const names = [...new Set(all.map(({ definition }) => definition.name))];
  const schema = field.block('A project.', {
    operators: field.list('Modules, or directories of them.', path, { minItems: 1 }),
    ...field.optional({ builtIn: field.list('Operators of ours.', field.choice('Its name.', names)), source: path }),
  });
  const { value, problems, unknownFields } = compileReader<Section>(asNode(schema), ['keelhook'])(section);
  const found = [...unknownFields.map((at) => problem(at, 'unknown field', 'UnknownField')), ...problems];
  if (value === undefined || found.length > 0) throw refuse(summarize(found));
  return value;
}

/** A directory's own modules, but for tests. What they share can stand in a directory below it. */
function modulesAt(path: string): string[] {
  if (!existsSync(path)) return [];
  if (!statSync(path).isDirectory()) return [path];
  const names = readdirSync(path).filter((name) => MODULE.test(name) && !name.startsWith('.'));
  return names.sort().map((name) => join(path, name));
}

/** An image holds no source, and so none that is newer. */
function newerThan(built: readonly string[], source: string): string | undefined {
  if (statSync(source, { throwIfNoEntry: false })?.isDirectory() !== true) return undefined;
  const timeOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const builtAt = Math.max(...built.map(timeOf));
  const newer = readdirSync(source, { recursive: true, encoding: 'utf8' })
    .map((name) => join(source, name))
    .find((file) => MODULE.test(file) && timeOf(file) > builtAt);
  return newer && shown(newer);
}

function shown(path: string): string {
  return relative(process.cwd(), path) || '.';
}
