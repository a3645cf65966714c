import { KeelhookError } from '../kit/base/errors.ts';
import { isList, isRecord, type JsonRecord } from '../kit/base/json.ts';
import type { Checked } from '../kit/contract/definition-check.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { importUserModule } from './user-module.ts';

/** The built-in operators, and then the default export of each file. */
export async function loadOperators(builtIn: readonly Operator[], files: readonly string[]): Promise<Operator[]> {
  const origins = new Map(builtIn.map((operator) => [operator, 'Keelhook']));
  const names = new Set(builtIn.map(({ definition }) => definition.name));
  for (const file of files) {
    const refuse = (cause: string): KeelhookError =>
      new KeelhookError('InvalidConfiguration', `--operator ${file}: ${cause}`);
    if (names.has(file)) throw refuse('it takes a file; --operators selects among the built-in ones');
    const exports = await importUserModule(file, refuse);
    const exported = isList(exports.default) ? exports.default : [exports.default];
    if (exported.length === 0 || !exported.every(isOperator)) throw refuse(exportProblem(exports, exported));
    for (const operator of exported) {
      if (origins.has(operator)) continue;
      if (operator.malformation !== undefined) throw refuse(operator.malformation);
      const { name } = operator.definition;
      const clash = names.has(name) ? `the name ${name} is taken by a built-in operator` : clashOf(operator, origins);
      if (clash !== undefined) throw refuse(clash);
      origins.set(operator, file);
    }
  }
  return [...origins.keys()];
}

function isOperator(value: unknown): value is Operator & Checked {
  return isRecord(value) && isRecord(value.definition) && typeof value.readSpec === 'function';
}

function exportProblem(exports: JsonRecord, exported: readonly unknown[]): string {
  if (exported.some((value) => isRecord(value) && 'resource' in value)) {
    return 'its default export is a bare definition; wrap it in defineOperator()';
  }
  if ('default' in exports) return 'its default export must be what defineOperator() returns, or a list of such';
  const named = Object.keys(exports).find((name) => isOperator(exports[name]));
  return `it has no default export; add "export default ${named ?? 'defineOperator({ ... })'}"`;
}

/** Whatever the group: routes and controllers are named after the plural, and commands take a bare kind. */
function clashOf({ type }: Operator, origins: ReadonlyMap<Operator, string>): string | undefined {
  for (const [{ type: other }, origin] of origins) {
    const key = (['kind', 'plural'] as const).find((name) => type[name].toLowerCase() === other[name].toLowerCase());
    if (key !== undefined) {
      return `the ${key} ${type[key]} is taken by ${other.kind} of ${other.apiVersion}, which ${origin} defines`;
    }
  }
  return undefined;
}
