import type { Static, TObject } from '@sinclair/typebox';
import type { Finding, Warning } from '../base/findings.ts';
import type { Path } from '../base/json.ts';
import type { KubeObject, ObjectSet, Parent, ResourceType, Scope } from '../kube/objects.ts';
import type { BuiltInEffect, Effect, EffectResult } from './effects.ts';

export interface Column {
  readonly name: string;
  readonly type: 'string' | 'integer' | 'number' | 'boolean' | 'date';
  readonly jsonPath: string;
  /** 1 shows the column only with `-o wide`. */
  readonly priority?: 1;
}

/** A custom resource. All versions share one schema. */
export interface ResourceDeclaration {
  readonly group: string;
  /** The stored version, and the only one that hooks see. */
  readonly version: string;
  readonly otherVersions?: readonly string[];
  readonly kind: string;
  readonly plural: string;
  /** Namespaced by default. Only a cluster-scoped parent can own children in several namespaces, or in none. */
  readonly scope?: Scope;
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
  readonly description: string;
  readonly columns?: readonly Column[];
  readonly scale?: {
    readonly specReplicasPath: string;
    readonly statusReplicasPath: string;
    readonly labelSelectorPath: string;
  };
}

/**
 * What becomes of an existing child when the plan for it changes. `OnDelete` leaves it until someone deletes it.
 * The rolling ones change one child at a time, in the order of the plan.
 */
export type UpdateStrategy = 'InPlace' | 'Recreate' | 'OnDelete' | 'RollingInPlace' | 'RollingRecreate';

/** A kind of child, such as `services` or `{ ...jobs, update: 'Recreate' }`. */
export interface ChildType extends ResourceType {
  /** `InPlace` by default. */
  readonly update?: UpdateStrategy;
  /** For a rolling strategy, the condition that shows a child to be ready. Pods and workloads need none. */
  readonly readyCondition?: string;
}

/** Beyond reading the parent and creating Events, which every kind may. An effect that it does not cover is refused. */
export interface Permission {
  readonly resource: ResourceType;
  readonly subresource?: 'status';
  readonly verbs: readonly ('get' | 'list' | 'create' | 'patch' | 'delete')[];
}

/** Validate-only rules for updates to another operator's kind. Both objects are unchecked input. */
export interface Guard {
  readonly resource: ResourceType;
  /** CEL. Updates that do not match never depend on this service. */
  readonly matchCondition: string;
  validate(object: unknown, old: unknown): Iterable<Finding>;
}

/** What to install for a kind. */
export interface Installation {
  /** False when another operator owns the CRD. */
  readonly crd: boolean;
  readonly controller: boolean;
  readonly mutate: readonly Operation[];
  readonly validate: readonly Operation[];
  /** Whether defaults also see updates that leave `spec` alone. Those then fail while the service is down. */
  readonly mutateMetadataUpdates: boolean;
  /** Reads that only these settings need, granted beside the kind's `permissions`. */
  readonly reads?: readonly ResourceType[];
  /** Child kinds that exist only under these settings, such as those of a CRD that not every cluster has. */
  readonly children?: readonly ChildType[];
}

export type Operation = 'CREATE' | 'UPDATE';

/** A stored object is judged as an update that changes nothing: `old` is the object itself, and `lookups` is empty. */
export interface AdmissionContext<Old = Parent, Settings = unknown> {
  readonly operation: Operation;
  readonly old?: Old;
  /** Only in the validating webhook: the object as it will be stored. It lacks the defaults if no mutation ran. */
  readonly submitted?: Parent;
  /** The version in which the user wrote the object. */
  readonly requestVersion: string;
  readonly lookups: ObjectSet;
  readonly settings: Settings;
}

/** An object that admission must see. */
export interface Lookup {
  readonly resource: ResourceType;
  readonly name: string;
  /** The parent's by default. */
  readonly namespace?: string;
}

/** Lookups of one type. Since the type is known beforehand, the installation is allowed to read it. */
export interface LookupRule<Written = unknown, Status = unknown> {
  readonly resource: ResourceType;
  names(object: Parent<Written, Status>, operation: Operation): readonly string[];
}

/** Objects that sync must see, and whose changes wake it. They are in the parent's namespace unless the rule says. */
export type RelatedRule = {
  readonly resource: ResourceType;
  readonly namespace?: string;
  readonly allNamespaces?: true;
} & (
  { readonly names: readonly string[] } | { readonly labels: Readonly<Record<string, string>> } | { readonly all: true }
);

export interface SyncInput<Spec = unknown, Status = unknown, Settings = unknown> {
  /** Defaulted. */
  readonly parent: Parent<Spec, Status>;
  readonly children: ObjectSet;
  readonly related: ObjectSet;
  readonly now: Date;
  readonly settings: Settings;
}

export interface PlanInput<Spec = unknown, Status = unknown, Observed = unknown, Settings = unknown> extends SyncInput<
  Spec,
  Status,
  Settings
> {
  /** `undefined` in a preview, and when `observe` threw or ran out of time. */
  readonly observed: Observed | undefined;
  /** Tells those two apart, for a kind that must not act without an answer. */
  readonly hasObserveFailed?: true;
}

/** What `observe` and `perform` may use. */
export interface LiveAccess {
  /** Aborts at the deadline. */
  readonly signal: AbortSignal;
  /** Reads an object from the API server, by default in the parent's namespace. */
  get<T extends KubeObject>(resource: ResourceType<T>, name: string, namespace?: string): Promise<T | undefined>;
  /** Reads the objects with these labels in the parent's namespace. A test or a preview may lack it. */
  readonly list?: <T extends KubeObject>(
    resource: ResourceType<T>,
    labels: Readonly<Record<string, string>>,
  ) => Promise<T[]>;
  /** What `connect` opens in place of a real connection. Only tests and previews have any. */
  readonly standIns?: StandIns;
  /** Whether a connection may stay open for a later call. It may not in a function, which is frozen in between. */
  readonly keepsConnections?: boolean;
  /** Logs and counts an error that the kind has caught, if it is a bug. */
  readonly noteError?: (error: unknown) => void;
}

/** How to talk to a program. `open` hands a session to `use`, and closes it when that ends or the signal aborts. */
export interface Protocol<Endpoint, Session> {
  readonly name: string;
  readonly open: <T>(endpoint: Endpoint, signal: AbortSignal, use: (session: Session) => Promise<T>) => Promise<T>;
}

/** By a protocol's name, a function that takes an endpoint and returns a session. */
export type StandIns = Readonly<Record<string, (endpoint: never) => unknown>>;

export interface Outcome<Status = unknown> {
  readonly status: Status;
  /** For the parent of a decorator; `null` removes one. */
  readonly annotations?: Readonly<Record<string, string | null | undefined>>;
  /** Like `annotations`. */
  readonly labels?: Readonly<Record<string, string | null | undefined>>;
  /** Seconds until one more sync, whether or not anything changes. */
  readonly resyncAfter?: number;
}

export interface Plan<Status = unknown, Own extends Effect = Effect> extends Outcome<Status> {
  /** An existing child that is left out is deleted; see `hold`. */
  readonly children: readonly KubeObject[];
  readonly effects?: readonly (BuiltInEffect | Own)[];
  /** What was decided and on what, for the call's log line. It must hold no secret. */
  readonly decision?: string;
}

export interface FinalPlan<Status = unknown, Own extends Effect = Effect> extends Plan<Status, Own> {
  /** Takes effect only once every effect that is not optional is done. */
  readonly finalized: boolean;
}

/** Why the kit left a parent's children as they are. */
export interface Hold {
  readonly reason: 'Paused' | 'InvalidSpec' | 'UnsupportedFields' | 'NamespaceNotServed';
  readonly message: string;
}

/** How to read the reasons in a kind's conditions. */
export interface KstatusReasons {
  /** Those that last until someone acts. */
  readonly stalled: readonly string[];
  /** Those of `Ready=False` that are what the spec asks for, such as having no replicas. */
  readonly settled?: readonly string[];
  /** Those of `Ready=False` that say that a failure is being undone, while another condition still shows it. */
  readonly recovering?: readonly string[];
}

/** One number about a parent. It is served as `keelhook_<operator>_<name>` for a minute after each sync. */
export interface ParentGauge {
  readonly name: string;
  readonly help: string;
  /** With none, there is no series. */
  readonly value: number | undefined;
}

/** What a kind does, in terms of plain types. Only `observe` and `perform` may do I/O, or read a clock. */
export interface Behaviour<Written, Spec, Status, Observed, Own extends Effect, Settings> {
  installation?(settings: Settings): Partial<Installation>;

  lookups?(object: Parent<Written, Status>, operation: Operation): readonly Lookup[];
  /** Idempotent, and must not change its argument. What it adds is stored, so it adds only constants. */
  withDefaults(
    object: Parent<Written, Status>,
    context: AdmissionContext<Parent<Written, Status>, Settings>,
  ): Parent<Spec, Status>;
  /** Yields every problem and warning. The kit forgives a problem that the old object already had. */
  validate?(object: Parent<Spec, Status>, context: AdmissionContext<Parent<Spec, Status>, Settings>): Iterable<Finding>;
  /** For `keelhook adopt`, with the children that it would hand over. Any problem blocks that. */
  validateAdoption?(input: SyncInput<Spec, Status, Settings>): Iterable<Finding>;

  /** Metacontroller caches the answer until the spec changes, so it may depend only on name, namespace, uid and spec. */
  related?(parent: Parent<Spec, Status>): readonly RelatedRule[];
  /** Warns of what related objects hold. Offline commands print these; in a cluster they become a condition. */
  validateRelated?(parent: Parent<Spec, Status>, related: ObjectSet): Iterable<Warning>;
  /** Returns failures as values. */
  observe?(input: SyncInput<Spec, Status, Settings>, live: LiveAccess): Promise<Observed>;
  plan(input: PlanInput<Spec, Status, Observed, Settings>): Plan<Status, Own>;
  finalize?(input: PlanInput<Spec, Status, Observed, Settings>): FinalPlan<Status, Own>;
  /** Runs one of the kind's own effects. Only the message of a `KeelhookError` is ever shown. */
  perform?(effect: Own, input: SyncInput<Spec, Status, Settings>, live: LiveAccess): Promise<unknown>;
  /** Amends a plan's outcome from the results of its effects. `children`, if returned, replace the plan's. */
  settle?(
    outcome: Outcome<Status> & Pick<Plan, 'children'>,
    results: readonly EffectResult<Own>[],
    input: PlanInput<Spec, Status, Observed, Settings>,
  ): Outcome<Status> & Partial<Pick<Plan, 'children'>>;
  /** The status while the kit holds the parent; by default the stored one. The kit then sets its Ready condition. */
  heldStatus?(stored: Partial<Status>, hold: Hold): Partial<Status>;

  /** For alerts, from the status that the sync returns. Give the kind a `resyncPeriodSeconds` of under a minute. */
  gauges?(status: Status, input: PlanInput<Spec, Status, Observed, Settings>): readonly ParentGauge[];
  /** For `keelhook restart`: the path of the pod overrides of each role that has pods. */
  podRoles?(parent: Parent<Spec, Status>): Readonly<Record<string, Path | undefined>>;
}

export interface Declarations<
  SpecSchema extends TObject,
  StatusSchema extends TObject,
  SettingsSchema extends TObject,
> {
  /** What `--operators` selects. The kinds of one system share it. */
  readonly name: string;
  /** Names the kind's controller and hook routes; by default its plural. It must never change once installed. */
  readonly id?: string;
  readonly resource: ResourceDeclaration;
  /** A composite, unless the kind annotates its parent or must not add `observedGeneration` to its status. */
  readonly controller?: 'composite' | 'decorator';
  readonly schema: { readonly spec: SpecSchema; readonly status: StatusSchema };
  /** For a schema that covers only part of another operator's: a parent that sets any other field is held. */
  readonly holdsUnknownFields?: true;
  /** Choices made once for an installation. */
  readonly settings?: { readonly schema: SettingsSchema; readonly defaults: NoInfer<Static<SettingsSchema>> };
  /** Every kind of object that `plan` or `finalize` may return. */
  readonly children?: readonly ChildType[];
  /** The types that a namespaced parent may relate to, read or change outside its own namespace. */
  readonly otherNamespaces?: readonly ResourceType[];
  readonly permissions?: readonly Permission[];
  readonly guards?: readonly Guard[];
  /** Lets `keelhook adopt` take over another operator's children, and names that operator's finalizers. */
  readonly adoption?: {
    readonly finalizers: readonly string[];
    /** Maps and lists of a child, such as `spec.ports`, from which that operator's other entries are removed. */
    readonly exclusiveFields?: readonly string[];
  };
  /** Syncs at least this often. Unlike `resyncAfter`, it also cuts short Metacontroller's backoff after failed calls. */
  readonly resyncPeriodSeconds?: number;
  /** After a conflict, observes and plans once more in the same call. For kinds whose `observe` reads what they patch. */
  readonly replansOnConflict?: boolean;
  /** Has the kit add the conditions Reconciling and Stalled, and report a child that the API server refuses. */
  readonly kstatus?: KstatusReasons;
}
