import {
  asNode,
  compileReader,
  type Finding,
  type JsonRecord,
  type KubeObject,
  parseOrNothing,
  type Path,
  type ResourceType,
  resourceType,
  sameJson,
  type Static,
  type TObject,
  valueAt,
} from '../../../kit/index.ts';
import { API_VERSION, APPLIED_ANNOTATION } from '../names.ts';
import type { Session } from '../protocol/connection.ts';
import type { Request } from '../protocol/requests.ts';
import type { commonSpec, CommonSpec, Structure } from './schema.ts';

/** All that sets one kind of data structure apart. Its functions get a defaulted spec. */
interface Layout<Schema extends TObject, Spec> {
  readonly kind: string;
  readonly plural: string;
  readonly shortNames?: readonly string[];
  readonly schema: Schema;
  readonly withDefaults: (spec: Static<Schema>) => Spec;
  readonly declarations?: { readonly id: string; readonly holdsUnknownFields: true };
  /** In vendor mode nothing is installed for it. */
  readonly isLeftToVendor?: true;
  rules?(spec: Spec): Iterable<Finding>;
  /** While there is any, nothing is sent or stored. */
  enterpriseFields?(spec: Spec): Path[];
  /** Where it stands in hazelcast.yaml. */
  readonly section: string;
  /** Must equal `request` in the member's eyes, or the first send after a restart is a conflict. */
  entry(spec: Spec): JsonRecord;
  request(name: string, spec: Spec): Request;
  /** Without it, nothing can change once the members have the definition. */
  readonly editing?: {
    readonly fields: readonly string[];
    /** Sets those fields in one member. Returns the other fields that it sees not to be in effect there. */
    apply(name: string, spec: Spec, session: Session): Promise<string[]>;
  };
}

export interface StructureKind extends Layout<typeof commonSpec, CommonSpec> {
  readonly type: ResourceType;
  /** A defaulted spec from unchecked input, or `undefined` when that breaks the schema. */
  read(input: unknown): CommonSpec | undefined;
}

export function defineStructure<Schema extends TObject, Spec>(typed: Layout<Schema, Spec>): StructureKind {
  // Sound because its functions are only handed specs that its own schema and defaults produced.
  const layout = typed as unknown as Omit<StructureKind, 'type' | 'read'>;
  const readSpec = compileReader<CommonSpec>(asNode(layout.schema), ['spec']);
  return {
    ...layout,
    type: resourceType(API_VERSION, layout.kind, layout.plural),
    read(input) {
      const { value, problems } = readSpec(input);
      return value === undefined || problems.length > 0 ? undefined : layout.withDefaults(value);
    },
  };
}

export function nameInHazelcast({ metadata, spec }: Pick<Structure, 'spec'> & { metadata: { name: string } }): string {
  return spec.name === undefined || spec.name === '' ? metadata.name : spec.name;
}

/**
 * The annotation that records the spec that reached Success. Byte for byte as Go would write it: the vendor's webhook
 * compares the text, and refuses updates if it differs.
 */
export function appliedText({ schema }: StructureKind, spec: CommonSpec): string {
  const fields = Object.keys(schema.properties).map((key) => [key, valueAt(spec, [key])]);
  const json = JSON.stringify(Object.fromEntries(fields.filter(([, value]) => value !== '')));
  return json.replace(/[<>&\u2028\u2029]/g, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Without the empty values, which mean what no value does. */
export function comparable(spec: CommonSpec): JsonRecord {
  const isEmpty = (value: unknown): boolean => value === '' || (Array.isArray(value) && value.length === 0);
  return Object.fromEntries(Object.entries(spec).filter(([, value]) => !isEmpty(value)));
}

/** The fields that differ, and that running members cannot change. */
export function frozenChanges({ schema, editing }: StructureKind, a: CommonSpec, b: CommonSpec): string[] {
  const [left, right] = [comparable(a), comparable(b)];
  return Object.keys(schema.properties).filter(
    (key) => !editing?.fields.includes(key) && !sameJson(left[key], right[key]),
  );
}

export function hasApplied({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[APPLIED_ANNOTATION] !== undefined;
}

/** `undefined` when there is no annotation, or when it holds no valid spec. */
export function appliedSpec(kind: StructureKind, { metadata }: KubeObject): CommonSpec | undefined {
  return kind.read(parseOrNothing(metadata.annotations?.[APPLIED_ANNOTATION]));
}
