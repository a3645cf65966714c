// What `diff` finds. It holds no secret, and is what `-o json` prints.
import type { FileFinding } from '../file-findings.ts';

export interface Named {
  readonly kind: string;
  readonly name: string;
}

export interface ObjectChange extends Named {
  readonly action: 'added' | 'changed' | 'removed';
  /** An `input` is a Secret or the like that the parent reads; a `target` is patched or deleted by an effect. */
  readonly role: 'parent' | 'input' | 'child' | 'target';
  readonly apiVersion: string;
  /** Only where it is not the parent's. */
  readonly namespace?: string;
  readonly before?: unknown;
  readonly after?: unknown;
}

export interface Restart extends Named {
  /** From 1. Workloads that share it restart at the same time. */
  readonly order: number;
  readonly pods: number;
  /** The workload that its pods move to. */
  readonly replacedBy?: string;
}

export interface Consequences {
  readonly objects: readonly ObjectChange[];
  readonly restarts: readonly Restart[];
  /** Those that run on the way, whether or not they stay. */
  readonly jobs: readonly string[];
  /** A `kept` PVC loses its pod, but stays. */
  readonly claims: Readonly<Record<'created' | 'deleted' | 'kept', readonly string[]>>;
  /** What was assumed, and what a preview cannot tell. */
  readonly notes: readonly string[];
}

export interface ParentChange extends Named, Consequences {
  readonly action: 'added' | 'changed' | 'removed' | 'refused' | 'unchanged';
  /** Empty for a cluster-scoped parent. */
  readonly namespace: string;
  /** The name of the decorator that this is about. An object has one change for each. */
  readonly decorator?: string;
  readonly findings: readonly FileFinding[];
}

export const NO_CONSEQUENCES: Consequences = {
  objects: [],
  restarts: [],
  jobs: [],
  claims: { created: [], deleted: [], kept: [] },
  notes: [],
};
