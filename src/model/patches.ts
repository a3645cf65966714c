// JSON Patch for values that may hold a bigint, on which the library's own copying throws.
import jsonPatch from 'fast-json-patch';
import { fromJson, toJson } from '../kit/base/exact-json.ts';
import { type JsonRecord, type Path, pathOfPointer } from '../kit/base/json.ts';
import type { PatchOperation } from '../kit/kube/cluster.ts';

/** A patched copy, in which the values that YAML aliases share are separate. */
export function patched<T extends JsonRecord>(object: T, patch: readonly PatchOperation[] = []): T {
  return jsonPatch.applyPatch(fromJson(toJson(object)) as T, patch as jsonPatch.Operation[]).newDocument;
}

/** The fields in which two objects differ. */
export function differences(before: object, after: object): Path[] {
  const [left, right] = [before, after].map((side) => JSON.parse(toJson(side)) as object) as [object, object];
  return jsonPatch.compare(left, right).map(({ op, path }) => pathOfPointer(op === 'add' ? right : left, path));
}
