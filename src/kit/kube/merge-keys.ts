import { isRecord } from '../base/json.ts';

const MERGE_KEYS = ['containerPort', 'port', 'mountPath', 'name', 'uid', 'ip', 'path'];

/** Metacontroller merges a list by the first of its keys that all items have, and replaces any other list whole. */
export function mergeKeyOf(items: readonly unknown[]): string | undefined {
  if (items.length === 0) return undefined;
  return MERGE_KEYS.find((key) => items.every((item) => isRecord(item) && Object.hasOwn(item, key)));
}

/** Items keep their live order, and new ones go last. */
export function mergedOrder(live: readonly string[], desired: readonly string[]): string[] {
  const wanted = new Set(desired);
  return [...new Set([...live.filter((id) => wanted.has(id)), ...desired])];
}
