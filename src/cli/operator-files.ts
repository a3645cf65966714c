import { KeelhookError } from '../kit/base/errors.ts';
import { isList, isRecord, type JsonRecord } from '../kit/base/json.ts';
import type { Checked } from '../kit/contract/definition-check.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { isPolicy, operatorsIn, type Policy, type Served } from '../kit/contract/policy.ts';
import type { Project } from './project.ts';
import { importUserModule } from './user-module.ts';

const NO_PROJECT = { files: [], needsOnlyKeelhook: false };

/** The built-in operators, and then the default export of each file: those of a project, and those of the flag. */
export async function loadOperators(
  builtIn: readonly Operator[],
  given: readonly string[],
  { files: ofProject, needsOnlyKeelhook }: Pick<Project, 'files' | 'needsOnlyKeelhook'> = NO_PROJECT,
): Promise<Served[]> {
  const origins = new Map<Served, string>(builtIn.map((operator) => [operator, 'Keelhook']));
  const names = new Set(builtIn.map(({ definition }) => definition.name));
  for (const file of [...ofProject, ...given]) {
    const isOfProject = ofProject.includes(file);
    const label = isOfProject ? file : `--operator ${file}`;
    const refuse = (cause: string): KeelhookError => new KeelhookError('InvalidConfiguration', `${label}: ${cause}`);
    if (names.has(file)) throw refuse('it takes a file; --operators selects among the built-in ones');
    const exports = await importUserModule(file, refuse, isOfProject && needsOnlyKeelhook);
    const exported = isList(exports.default) ? exports.default : [exports.default];
    if (exported.length === 0 || !exported.every(isServed)) throw refuse(exportProblem(exports, exported));
    for (const item of exported) {
      if (origins.has(item)) continue;
      if (item.malformation !== undefined) throw refuse(item.malformation);
      const { name } = item.definition;
      if (names.has(name)) throw refuse(`the name ${name} is taken by a built-in operator`);
      const clash = isPolicy(item) ? policyClashOf(item, origins) : clashOf(item, origins);
      if (clash !== undefined) throw refuse(clash);
      origins.set(item, file);
    }
  }
  return [...origins.keys()];
}

function isServed(value: unknown): value is Served & Checked {
  if (isPolicy(value)) return true;
  return isRecord(value) && isRecord(value.definition) && typeof value.readSpec === 'function';
}

function exportProblem(exports: JsonRecord, exported: readonly unknown[]): string {
  if (exported.some((value) => isRecord(value) && 'resource' in value)) {
    return 'its default export is a bare definition; wrap it in defineOperator()';
  }
  if (exported.some((value) => isRecord(value) && 'match' in value)) {
    return 'its default export is a bare definition; wrap it in definePolicy()';
  }
  if ('default' in exports) {
    return 'its default export must be what defineOperator() or definePolicy() returns, or a list of such';
  }
  const named = Object.keys(exports).find((name) => isServed(exports[name]));
  return `it has no default export; add "export default ${named ?? 'defineOperator({ ... })'}"`;
}

function policyClashOf({ definition: { name } }: Policy, origins: ReadonlyMap<Served, string>): string | undefined {
  const [, origin] = [...origins].find(([other]) => isPolicy(other) && other.definition.name === name) ?? [];
  return origin && `the name ${name} is taken by a policy that ${origin} defines`;
}

/** Any number of decorators may share a kind. Only one operator may define it, and no two may share an id. */
function clashOf(operator: Operator, origins: ReadonlyMap<Served, string>): string | undefined {
  const { resource } = operator.definition;
  for (const other of operatorsIn([...origins.keys()])) {
    const theirs = other.definition.resource;
    const owner = `${other.decorates ? other.definition.name : `${theirs.kind} of ${other.type.apiVersion}`}, which ${origins.get(other) ?? ''} defines`;
    const isRival = (operator.decorates ?? other.decorates) === undefined && resource.group === theirs.group;
    const key = (['kind', 'plural'] as const).find(
      (name) => resource[name].toLowerCase() === theirs[name].toLowerCase(),
    );
    if (isRival && key !== undefined) return `the ${key} ${resource[key]} is taken by ${owner}`;
    if (operator.id === other.id)
      return `the id ${operator.id} is taken by ${owner}; give the definition an id of its own`;
  }
  return undefined;
}
