// How the compiler learns a kind's types from its definition, and hands them on to its tests. Nothing here runs.
import type { Static, TObject } from '@sinclair/typebox';
import type { KubeObject, Parent } from '../kube/objects.ts';
import type {
  AdmissionContext,
  Behaviour,
  Declarations,
  FinalPlan,
  LiveAccess,
  Lookup,
  LookupRule,
  Operation,
  Plan,
  PlanInput,
  SyncInput,
} from './definition.ts';
import type { Effect } from './effects.ts';

type KeyOfAny<Union> = Union extends unknown ? keyof Union : never;
type ValueInAny<Union, Key> = Union extends unknown ? Union[Key & keyof Union] : never;

/** What the compiler says that a misspelt key should have been. */
interface UnknownKey {
  readonly 'is not a known key': never;
}

/** Refuses the keys of `Actual` that `Wanted` lacks. The compiler does not look for those in what a function returns. */
type OnlyKeysOf<Actual, Wanted> = Partial<Record<Exclude<KeyOfAny<Actual>, KeyOfAny<Wanted>>, UnknownKey>>;

/** The same, through every block and list. */
type OnlyFieldsOf<Actual, Wanted> = [Wanted] extends [readonly (infer Item)[]]
  ? readonly OnlyFieldsOf<ValueInAny<Actual, number>, Item>[]
  : [Wanted] extends [object]
    ? [keyof Wanted] extends [never]
      ? unknown
      : string extends keyof Wanted
        ? unknown
        : OnlyKeysOf<Actual, Wanted> & {
            [Key in KeyOfAny<Actual> & keyof Wanted]?: OnlyFieldsOf<
              NonNullable<ValueInAny<Actual, Key>>,
              NonNullable<Wanted[Key]>
            >;
          }
    : unknown;

/** A function's result: `Wanted`, with no other key in it or in its status. `Actual` is inferred from the function. */
export type Exactly<Actual, Wanted, Status> = Actual &
  Wanted &
  NoInfer<
    OnlyKeysOf<Actual, Wanted & { finalized?: boolean }> & {
      readonly status?: OnlyFieldsOf<ValueInAny<Actual, 'status'>, Status & { observedGeneration?: number }>;
    }
  >;

/**
 * With lists that are read-only, as those of a `const` type parameter are. A map may hold `undefined`, which the compiler
 * gives to each key that only another `return` has.
 */
export type Frozen<T> = T extends object
  ? { readonly [Key in keyof T]: Frozen<T[Key]> | (string extends Key ? undefined : never) }
  : T;

export type OrFrozen<Own extends Effect> = Own | NoInfer<Frozen<Own> & Effect>;

/** What the compiler asks of an `observe` that stands below a function which sees its result. */
export interface MoveObserveAbovePlan {
  readonly 'or write out the types of its parameters': never;
}

/** The functions of `Behaviour` whose types differ as their author writes them. */
interface WrittenBehaviour<
  Written,
  Spec,
  Status,
  Observed,
  Own extends Effect,
  Settings,
  Planned,
  Finalized,
> extends Omit<
  Behaviour<Written, Spec, Status, Observed, Own, Settings>,
  'lookups' | 'withDefaults' | 'observe' | 'plan' | 'finalize'
> {
  /** A function needs `get` among the `permissions` for each type that it names. */
  readonly lookups?:
    | readonly LookupRule<Written, Status>[]
    | ((object: Parent<Written, Status>, operation: Operation) => readonly Lookup[]);
  /** Idempotent, and must not change its argument. What it adds is stored, so it adds only constants. */
  withDefaults?(
    object: Parent<Written, Status>,
    context: AdmissionContext<Parent<Written, Status>, Settings>,
  ): Parent<Spec, Status>;
  /** Reads what no cache shows, and returns failures as values. */
  observe?(input: SyncInput<Spec, Status, Settings>, live: LiveAccess): Promise<Observed | MoveObserveAbovePlan>;
  /** Pure. Returns all that should exist: a child that it leaves out is deleted. */
  plan(
    input: PlanInput<Spec, Status, Observed, Settings>,
  ): Exactly<Planned, Plan<Frozen<Status>, OrFrozen<Own>>, Status>;
  /** Takes the place of `plan` once the parent is being deleted. */
  finalize?(
    input: PlanInput<Spec, Status, Observed, Settings>,
  ): Exactly<Finalized, FinalPlan<Frozen<Status>, OrFrozen<Own>>, Status>;
}

export type Definition<
  SpecSchema extends TObject,
  StatusSchema extends TObject,
  Spec = Static<SpecSchema>,
  Observed = undefined,
  Own extends Effect = never,
  SettingsSchema extends TObject = TObject,
  Planned = unknown,
  Finalized = unknown,
> = Declarations<SpecSchema, StatusSchema, SettingsSchema> &
  WrittenBehaviour<
    Static<SpecSchema>,
    Spec,
    Static<StatusSchema>,
    Observed,
    Own,
    Static<SettingsSchema>,
    Planned,
    Finalized
  >;

/** What a test needs to know of a kind. */
export interface KindTypes {
  /** As a user writes it. */
  readonly manifest: KubeObject;
  /** As it is stored, with its defaults and status. */
  readonly parent: KubeObject;
  readonly observed: unknown;
}

/** Those of a kind with a CRD of its own. */
export interface OwnKindTypes<Written, Spec, Status, Observed> extends KindTypes {
  readonly manifest: KubeObject & { spec: Written };
  readonly parent: Parent<Spec, Status>;
  readonly observed: Observed;
}
