import type { Static, TObject } from '@sinclair/typebox';
import { KeelhookError } from '../base/errors.ts';
import { problem, summarize } from '../base/findings.ts';
import { isList, type JsonRecord } from '../base/json.ts';
import { joinApiVersion, type KubeObject, resourceType, type ResourceType, sameType } from '../kube/objects.ts';
import type { Selectors } from '../kube/selectors.ts';
import * as field from '../schema/field.ts';
import { asNode, type SchemaNode } from '../schema/node.ts';
import { compileReader, type Reader } from '../schema/reader.ts';
import type { Behaviour, ChildType, Declarations, Installation, LookupRule } from './definition.ts';
import type { Effect } from './effects.ts';
import type { Definition, KindTypes, OwnKindTypes } from './inference.ts';
import type { InstallConfig } from './install-config.ts';

/** A definition with its own types forgotten, and with what the kit derives from it. */
export interface Operator {
  readonly definition: Declarations<TObject, TObject, TObject> &
    Behaviour<JsonRecord, JsonRecord, JsonRecord, unknown, Effect, JsonRecord>;
  /** The parent's type, in its stored version. */
  readonly type: ResourceType;
  /** In the hooks' routes and the controller's name. */
  readonly id: string;
  readonly versions: readonly string[];
  readonly isDecorator: boolean;
  /** Only from `defineDecorator`: the kind is someone else's, and these pick the objects to decorate. */
  readonly decorates?: Selectors;
  readonly settings: JsonRecord;
  readonly site: InstallConfig;
  readonly specSchema: SchemaNode;
  /** As it is stored: no field is required, since a new parent has none. */
  readonly statusSchema: SchemaNode;
  readonly readSpec: Reader<JsonRecord>;
  readonly readStatus: Reader<JsonRecord>;
  /** Set by `cacheable`. */
  readonly isCacheable?: true;
}

/** What `defineOperator` returns: an operator that carries its types to `keelhook/testing`. */
export interface TypedOperator<Types extends KindTypes> extends Operator {
  /** For the compiler only; never set. */
  readonly types?: Types;
}

/** The finalizer that Metacontroller derives from a controller's name must fit in 63 characters. */
export const MAX_ID_LENGTH = 34;

export function defineOperator<
  SpecSchema extends TObject,
  StatusSchema extends TObject,
  // A function that stands above `withDefaults` or `observe` is checked before them, and gets these two defaults.
  Spec extends object = Static<SpecSchema>,
  Observed = undefined,
  Own extends Effect = never,
  SettingsSchema extends TObject = TObject,
  const Planned = unknown,
  const Finalized = unknown,
>(
  typed: Definition<SpecSchema, StatusSchema, Spec, Observed, Own, SettingsSchema, Planned, Finalized>,
): TypedOperator<NoInfer<OwnKindTypes<Static<SpecSchema>, Spec, Static<StatusSchema>, Observed>>> {
  // Sound because the kit hands a definition only values that its own schemas and functions produced.
  const untyped = (typed.withDefaults
    ? typed
    : { ...typed, withDefaults: noDefaults }) as unknown as Operator['definition'];
  const definition = isList(typed.lookups) ? withLookupRules(untyped, typed.lookups as LookupRule[]) : untyped;
  const { group, version, otherVersions = [], kind, plural, scope } = definition.resource;
  const { id = plural } = definition;
  const isDecorator = definition.controller === 'decorator';
  const specSchema = asNode(definition.schema.spec);
  const statusSchema = storedStatusSchema(asNode(definition.schema.status), isDecorator);
  const operator: Operator = {
    definition,
    type: resourceType(joinApiVersion(group, version), kind, plural, scope),
    id,
    versions: [version, ...otherVersions],
    isDecorator,
    settings: definition.settings?.defaults ?? {},
    site: {},
    specSchema,
    statusSchema,
    readSpec: compileReader(specSchema, ['spec']),
    readStatus: compileReader(statusSchema, ['status']),
  };
  if (id.length > MAX_ID_LENGTH) {
    const cause = `${id === plural ? 'the plural' : id} is too long for Metacontroller's finalizer`;
    throw new KeelhookError(
      'InvalidConfiguration',
      `${kind}: ${cause}; give an id of ${MAX_ID_LENGTH} characters or fewer`,
    );
  }
  return operator;
}

/**
 * Lets the service skip a sync's `validate` and `plan` when it knows their results, so both must really be pure. It is
 * not a part of the definition, which another kind may copy and change.
 */
export function cacheable<Kind extends Operator>(operator: Kind): Kind {
  return { ...operator, isCacheable: true };
}

function noDefaults<T>(object: T): T {
  return object;
}

function withLookupRules(definition: Operator['definition'], rules: readonly LookupRule[]): Operator['definition'] {
  const reads = rules.map(({ resource }) => ({ resource, verbs: ['get' as const] }));
  return {
    ...definition,
    permissions: [...(definition.permissions ?? []), ...reads],
    lookups: (object, operation) =>
      rules.flatMap((rule) => rule.names(object, operation).map((name) => ({ resource: rule.resource, name }))),
  };
}

/** Metacontroller adds `observedGeneration` for a composite. Were it pruned, every sync would write it again. */
function storedStatusSchema(declared: SchemaNode, isDecorator: boolean): SchemaNode {
  const observedGeneration = asNode(
    field.integer('The generation of the spec that this status is about.', 0, Number.MAX_SAFE_INTEGER),
  );
  const properties = { ...declared.properties, ...(isDecorator ? {} : { observedGeneration }) };
  return { type: 'object', description: declared.description, properties };
}

export function controllerName({ id }: Operator): string {
  return `keelhook-${id}`;
}

export function hasConditions({ statusSchema }: Operator): boolean {
  return statusSchema.properties?.conditions !== undefined;
}

/** A decorator whose status schema has no fields leaves its parent's status alone. */
export function writesStatus({ statusSchema }: Operator): boolean {
  return Object.keys(statusSchema.properties ?? {}).length > 0;
}

export function installationOf({ definition, settings }: Operator): Installation {
  return {
    crd: true,
    controller: true,
    mutate: ['CREATE', 'UPDATE'],
    validate: ['CREATE', 'UPDATE'],
    mutateMetadataUpdates: false,
    ...definition.installation?.(settings),
  };
}

export function childTypesOf(operator: Operator): ChildType[] {
  return [...(operator.definition.children ?? []), ...(installationOf(operator).children ?? [])];
}

export function childTypeOf(operator: Operator, child: KubeObject): ChildType | undefined {
  return childTypesOf(operator).find((type) => sameType(type, child));
}

/** The same kind with some of its install settings changed. */
export function withSettings<Kind extends Operator>(operator: Kind, changes: JsonRecord): Kind {
  const schema = asNode(operator.definition.settings?.schema ?? field.block('No settings.', {}));
  const read = compileReader<JsonRecord>(schema, [operator.definition.name]);
  const { value, problems, unknownFields } = read({ ...operator.settings, ...changes });
  const all = [...problems, ...unknownFields.map((path) => problem(path, 'is not a setting', 'UnknownField'))];
  if (value === undefined || all.length > 0) throw new KeelhookError('InvalidConfiguration', summarize(all));
  return { ...operator, settings: value };
}

/** The operator that serves this kind in this version. To decorate a kind is not to serve it. */
export function findOperator(operators: readonly Operator[], apiVersion: string, kind: string): Operator | undefined {
  return operators.find((operator) => operator.decorates === undefined && isParentType(operator, apiVersion, kind));
}

export function isParentType(
  { definition: { resource }, versions }: Operator,
  apiVersion: string,
  kind: string,
): boolean {
  return resource.kind === kind && versions.some((version) => joinApiVersion(resource.group, version) === apiVersion);
}
