// fast-json-patch cannot copy a bigint, and trips over keys such as `toJSON`, which any ConfigMap may have.
import { isList, isRecord, type JsonRecord, sameJson } from '../kit/base/json.ts';
import type { PatchOperation } from '../kit/kube/cluster.ts';

/** The JSON Patch from one JSON value to another. It names nothing that is the same in both. */
export function exactPatch(before: unknown, after: unknown, path = ''): PatchOperation[] {
  if (isRecord(before) && isRecord(after)) return patchOfRecord(before, after, path);
  if (isList(before) && isList(after)) return patchOfList(before, after, path);
  return before === after ? [] : [{ op: 'replace', path, value: after }];
}

function patchOfRecord(before: JsonRecord, after: JsonRecord, path: string): PatchOperation[] {
  return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((key): PatchOperation[] => {
    const member = `${path}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;
    if (!Object.hasOwn(after, key)) return [{ op: 'remove', path: member }];
    if (!Object.hasOwn(before, key)) return [{ op: 'add', path: member, value: after[key] }];
    return exactPatch(before[key], after[key], member);
  });
}

/** Items at the end that only moved are left alone, so that putting one in front does not rewrite the rest. */
function patchOfList(before: unknown[], after: unknown[], path: string): PatchOperation[] {
  let [oldEnd, newEnd] = [before.length, after.length];
  while (oldEnd !== newEnd && Math.min(oldEnd, newEnd) > 0 && sameJson(before[oldEnd - 1], after[newEnd - 1])) {
    oldEnd--;
    newEnd--;
  }
  return Array.from({ length: Math.max(oldEnd, newEnd) }, (_item, index): PatchOperation[] => {
    if (index >= newEnd) return [{ op: 'remove', path: `${path}/${newEnd}` }];
    if (index >= oldEnd) return [{ op: 'add', path: `${path}/${index}`, value: after[index] }];
    return exactPatch(before[index], after[index], `${path}/${index}`);
  }).flat();
}
