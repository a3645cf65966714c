import type { Problem } from '../base/findings.ts';
import { isRecord, type Path, valueAt } from '../base/json.ts';
import { excessIn } from './extent.ts';
import type { SchemaNode } from './node.ts';
import { normalize } from './normalize.ts';
import { compileValidator, type Validator } from './validator.ts';

export interface Reading<T> {
  /** Always true to the schema: fields with problems are left out. `undefined` when nothing valid would remain. */
  readonly value: T | undefined;
  readonly problems: readonly Problem[];
  readonly unknownFields: readonly Path[];
}

/** The one way in which untrusted JSON becomes a typed value. The input is never changed. */
export type Reader<T> = (input: unknown) => Reading<T>;

/** `root` is where the value stands in its object, and starts every reported path. */
export function compileReader<T>(schema: SchemaNode, root: Path): Reader<T> {
  // Most readers are never used in a short run.
  let validate: Validator | undefined;
  return (input) => {
    validate ??= compileValidator(schema, root);
    const excess = excessIn(schema, input);
    if (excess !== undefined) {
      return { value: undefined, problems: [{ ...excess, path: [...root, ...excess.path] }], unknownFields: [] };
    }
    const unknownFields: Path[] = [];
    const value = normalize(schema, input, root, unknownFields);
    const problems = validate(value);
    return {
      value: salvage(value, root, problems, validate) ? (value as T) : undefined,
      problems,
      unknownFields,
    };
  };
}

/** Removes broken fields until the rest is valid, so that the kind's rules can report their problems as well. */
function salvage(value: unknown, root: Path, problems: readonly Problem[], validate: Validator): boolean {
  if (problems.length === 0) return true;
  for (const found of problems) {
    const last = brokenLength(found) - 1;
    const key = found.path[last];
    if (last < root.length || key === undefined) return false;
    const holder = valueAt(value, found.path.slice(root.length, last));
    if (isRecord(holder)) Reflect.deleteProperty(holder, key);
  }
  return salvage(value, root, validate(value), validate);
}

/** How much of its path names the field to remove. A list goes whole: removing one item would renumber the others. */
function brokenLength({ path, reason }: Problem): number {
  const firstIndex = path.findIndex((key) => typeof key === 'number');
  if (firstIndex >= 0) return firstIndex;
  return reason === 'Required' ? path.length - 1 : path.length;
}
