// The annotation that records the spec that reached Success.
import { type KubeObject, parseOrNothing, valueAt } from '../../../kit/index.ts';
import { APPLIED_ANNOTATION } from '../names.ts';
import type { StructureKind } from './kind.ts';
import type { CommonSpec } from './schema.ts';

/** Byte for byte as Go would write it: the vendor's webhook compares the text, and refuses updates if it differs. */
export function appliedText({ schema }: StructureKind, spec: CommonSpec): string {
  const fields = Object.keys(schema.properties).map((key) => [key, valueAt(spec, [key])]);
  const json = JSON.stringify(Object.fromEntries(fields.filter(([, value]) => value !== '')));
  return json.replace(/[<>&\u2028\u2029]/g, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function sameSpec(kind: StructureKind, a: CommonSpec, b: CommonSpec): boolean {
  return appliedText(kind, a) === appliedText(kind, b);
}

export function hasApplied({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[APPLIED_ANNOTATION] !== undefined;
}

/** `undefined` when there is no annotation, or when it holds no valid spec. */
export function appliedSpec(kind: StructureKind, { metadata }: KubeObject): CommonSpec | undefined {
  return kind.read(parseOrNothing(metadata.annotations?.[APPLIED_ANNOTATION]));
}
