// A defaulted object as `render --defaults` shows it.
import { isList, isRecord, type Path, sameJson, valueAt } from '../kit/base/json.ts';
import type { AnyObject } from '../kit/kube/objects.ts';
import { asWritten } from '../model/kubectl-apply.ts';
import type { FileDocument } from '../yaml/documents.ts';

/** Without what the API server assigns, such as the name that completes a `generateName`. */
export function forDisplay(defaulted: AnyObject, { object }: FileDocument): unknown {
  const shown = asWritten(defaulted);
  const metadata = { ...shown.metadata, name: valueAt(object, ['metadata', 'name']) ?? undefined };
  return { ...shown, metadata };
}

/** A comment for each value that is not the written one. */
export function* defaultMarks(defaulted: unknown, written: unknown, path: Path = []): Iterable<[Path, string]> {
  if (defaulted === undefined || sameJson(defaulted, written)) return;
  const entries = isList(defaulted) ? [...defaulted.entries()] : Object.entries(isRecord(defaulted) ? defaulted : {});
  for (const [key, item] of entries) yield* defaultMarks(item, valueAt(written, [key]), [...path, key]);
  if (entries.length > 0) return;
  yield [path, written === undefined || written === null ? 'default' : 'default, in place of the given value'];
}
