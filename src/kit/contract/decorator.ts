// A controller for objects of a kind that someone else defines, such as Ingress.
import type { Static, TObject } from '@sinclair/typebox';
import { problem, type Problem } from '../base/findings.ts';
import { isRecord, type JsonRecord, textAt, valueAt } from '../base/json.ts';
import { withKnownScope } from '../kube/built-in-kinds.ts';
import { type KubeObject, type ResourceType, splitApiVersion } from '../kube/objects.ts';
import type { Selectors } from '../kube/selectors.ts';
import * as field from '../schema/field.ts';
import { checkDefinition, checked, type Checked } from './definition-check.ts';
import type { Declarations, LiveAccess, Plan, RelatedRule, SyncInput } from './definition.ts';
import type { Effect } from './effects.ts';
import type { Exactly, Frozen, KindTypes, MoveObserveAbovePlan, OrFrozen } from './inference.ts';
import { defineOperator, type Operator, type TypedOperator } from './operator.ts';
import { annotationSelector, block, type Check, resource, selector } from './shape-check.ts';

/** The whole object, as the API server stores it. */
export type Decorated<T extends KubeObject> = T & { metadata: { namespace: string; uid: string } };

export interface DecoratorInput<T extends KubeObject, Settings = unknown> extends Omit<
  SyncInput<never, never, Settings>,
  'parent'
> {
  readonly parent: Decorated<T>;
}

type Result<Status, Own extends Effect> = Omit<Plan<never, OrFrozen<Own>>, 'status'> &
  ([Status] extends [never] ? unknown : { readonly status: Frozen<Status> });

type WithStatus<Status> = [Status] extends [never] ? unknown : { status?: Partial<Status> };

type StatusOf<Schema> = Schema extends TObject ? Static<Schema> : never;

type Shared = 'id' | 'children' | 'otherNamespaces' | 'permissions' | 'resyncPeriodSeconds' | 'settings';

export interface DecoratorDefinition<
  T extends KubeObject,
  StatusSchema extends TObject | undefined = undefined,
  Observed = undefined,
  Own extends Effect = never,
  SettingsSchema extends TObject = TObject,
  Planned = unknown,
  Finalized = unknown,
>
  extends Selectors, Pick<Declarations<TObject, TObject, SettingsSchema>, Shared> {
  /** What `--operators` selects, and the default `id`. */
  readonly name: string;
  readonly resource: ResourceType<T>;
  /** The fields of the parent's status that are this decorator's to write. It leaves all others alone. */
  readonly status?: StatusSchema;
  /** Called for objects that are not selected too, and again only when the parent's generation changes. */
  related?(parent: Decorated<T>): readonly RelatedRule[];
  observe?(
    input: DecoratorInput<T, Static<SettingsSchema>>,
    live: LiveAccess,
  ): Promise<Observed | MoveObserveAbovePlan>;
  /** Pure. Returns all that should exist: a child that it leaves out is deleted. */
  plan(
    input: DecoratorInput<T, Static<SettingsSchema>> & { readonly observed: Observed | undefined },
  ): Exactly<Planned, Result<StatusOf<StatusSchema>, Own>, StatusOf<StatusSchema>>;
  /** Takes the place of `plan` once the parent is being deleted, or is no longer selected. */
  finalize?(
    input: DecoratorInput<T, Static<SettingsSchema>> & { readonly observed: Observed | undefined },
  ): Exactly<Finalized, Result<StatusOf<StatusSchema>, Own> & { readonly finalized: boolean }, StatusOf<StatusSchema>>;
  perform?(effect: Own, input: DecoratorInput<T, Static<SettingsSchema>>, live: LiveAccess): Promise<unknown>;
}

export interface DecoratorTypes<T extends KubeObject, Status, Observed> extends KindTypes {
  readonly manifest: T;
  readonly parent: Decorated<T> & WithStatus<Status>;
  readonly observed: Observed;
}

export function defineDecorator<
  T extends KubeObject,
  StatusSchema extends TObject | undefined = undefined,
  Observed = undefined,
  Own extends Effect = never,
  SettingsSchema extends TObject = TObject,
  const Planned = unknown,
  const Finalized = unknown,
>(
  typed: DecoratorDefinition<T, StatusSchema, Observed, Own, SettingsSchema, Planned, Finalized>,
): TypedOperator<NoInfer<DecoratorTypes<T, StatusOf<StatusSchema>, Observed>>>;
export function defineDecorator(given: unknown): Operator & Checked {
  const { labelSelector, annotationSelector, status, ...rest } = isRecord(given) ? given : {};
  const definition = asKind(rest, status);
  const own = [...checkShape(given, [])];
  const problems = own.length > 0 ? own : [...checkDefinition(definition)].flatMap(asDecoratorProblem);
  const decorates = { labelSelector, annotationSelector } as Selectors;
  const operator = checked(() => defineOperator(definition as never), problems);
  return { ...operator, decorates, definition: { ...operator.definition, withDefaults: (parent) => parent } };
}

/** A kind with no CRD, no webhooks and nothing in its spec to check. */
function asKind(parts: JsonRecord, status: unknown): JsonRecord {
  const { name, resource: type } = parts;
  const [apiVersion = '', kind = '', plural = ''] = ['apiVersion', 'kind', 'plural'].map((key) => textAt(type, key));
  const known = withKnownScope<ResourceType>({ apiVersion, kind, plural });
  const scope = (valueAt(type, ['clusterScoped']) ?? known.clusterScoped) === true ? 'Cluster' : 'Namespaced';
  return {
    ...parts,
    id: parts.id ?? name,
    resource: { ...splitApiVersion(apiVersion), kind, plural, scope, description: 'The decorated objects.' },
    controller: 'decorator',
    schema: { spec: field.block('Not checked.', {}), status: status ?? field.block('Left alone.', {}) },
    installation: () => ({ crd: false, mutate: [], validate: [] }),
  };
}

/** The rules for the group of one's own CRD do not hold for Kubernetes' groups. */
function asDecoratorProblem(found: Problem): Problem[] {
  const [part, ...rest] = found.path;
  if (part === 'resource') return [];
  return [part === 'schema' ? problem(rest, found.message, found.code) : found];
}

const asInAnyKind: Check = () => [];
const SHARED_PARTS = [
  'id',
  'status',
  'children',
  'otherNamespaces',
  'permissions',
  'resyncPeriodSeconds',
  'settings',
  'related',
  'observe',
  'finalize',
  'perform',
];

const checkShape = block(
  { name: asInAnyKind, resource, plan: asInAnyKind },
  {
    labelSelector: selector,
    annotationSelector,
    ...Object.fromEntries(SHARED_PARTS.map((part) => [part, asInAnyKind])),
  },
);
