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
  const validate = compileValidator(schema);
  const rooted = (found: Problem): Problem => ({ ...found, path: [...root, ...found.path] });
  return (input) => {
    const excess = excessIn(schema, input);
    if (excess !== undefined) return { value: undefined, problems: [rooted(excess)], unknownFields: [] };
    const unknownFields: Path[] = [];
    const value = normalize(schema, input, root, unknownFields);
    const problems = validate(value);
    return {
      value: salvage(value, problems, validate) ? (value as T) : undefined,
      problems: problems.map(rooted),
      unknownFields,
    };
  };
}

/** Removes broken fields until the rest is valid, so that the kind's rules can report their problems as well. */
function salvage(value: unknown, problems: readonly Problem[], validate: Validator): boolean {
  if (problems.length === 0) return true;
  for (const path of problems.map(brokenField)) {
    const key = path.at(-1);
    if (key === undefined) return false;
    const holder = valueAt(value, path.slice(0, -1));
    if (isRecord(holder)) Reflect.deleteProperty(holder, key);
  }
  return salvage(value, validate(value), validate);
}

/** A list goes whole, since removing one item would renumber the others in later messages. */
function brokenField({ path, reason }: Problem): Path {
  const firstIndex = path.findIndex((key) => typeof key === 'number');
  if (firstIndex >= 0) return path.slice(0, firstIndex);
  return reason === 'Required' ? path.slice(0, -1) : path;
}
