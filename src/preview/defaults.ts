// An admitted object as `render --defaults` shows it.
import { exactPatch } from '../admission/patch.ts';
import { fromJson, toJson } from '../kit/base/exact-json.ts';
import {
  isList,
  isRecord,
  type JsonRecord,
  type Path,
  pathOfPointer,
  sameJson,
  textAt,
  valueAt,
} from '../kit/base/json.ts';
import type { Judgement } from '../model/admit.ts';
import { asWritten } from '../model/kubectl-apply.ts';
import type { SourceDocument } from '../yaml/documents.ts';

export interface Display {
  readonly shown: unknown;
  /** A comment for each value that is not the written one. */
  readonly marks: [Path, string][];
}

export function display(
  { defaulted, beforePolicies = defaulted }: Judgement,
  { object: written }: SourceDocument,
): Display {
  const namespace = defaulted?.metadata.namespace;
  const isNamed = textAt(written, 'metadata', 'name') !== undefined;
  // Without what the API server assigns, such as the name that completes a `generateName`.
  const bare = (side: JsonRecord = {}): unknown => {
    const object = asWritten(side);
    const name = isNamed ? valueAt(object, ['metadata', 'name']) : undefined;
    return { ...object, metadata: { ...(object.metadata as object), name, namespace } };
  };
  const [before, shown] = [bare(beforePolicies), bare(defaulted)];
  const defaults = [...changedLeaves(before, written)]
    .filter((path) => sameJson(valueAt(before, path), valueAt(shown, path)))
    .map((path): [Path, string] => [
      path,
      (valueAt(written, path) ?? null) === null ? 'default' : 'default, in place of the given value',
    ]);
  const mutations = exactPatch(fromJson(toJson(before)), fromJson(toJson(shown)))
    .flatMap(({ path, value }) => [...changedLeaves(value, undefined, pathOfPointer(shown, path))])
    .map((path): [Path, string] => [path, 'set by a policy']);
  return { shown, marks: [...defaults, ...mutations] };
}

function* changedLeaves(value: unknown, earlier: unknown, path: Path = []): Iterable<Path> {
  if (value === undefined || sameJson(value, earlier)) return;
  const entries = isList(value) ? [...value.entries()] : Object.entries(isRecord(value) ? value : {});
  for (const [key, item] of entries) yield* changedLeaves(item, valueAt(earlier, [key]), [...path, key]);
  if (entries.length === 0) yield path;
}
