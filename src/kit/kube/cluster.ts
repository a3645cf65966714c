import { KeelhookError } from '../base/errors.ts';
import type { JsonRecord } from '../base/json.ts';
import type { KubeObject, ResourceType } from './objects.ts';
import type { Event } from './resources.ts';

export interface ObjectRef<T extends KubeObject = KubeObject> {
  readonly resource: ResourceType<T>;
  readonly namespace: string;
  readonly name: string;
}

export interface ListQuery<T extends KubeObject = KubeObject> extends Omit<ObjectRef<T>, 'name'> {
  readonly labels: Readonly<Record<string, string>>;
}

export interface PatchOperation {
  readonly op: 'add' | 'replace' | 'remove' | 'test';
  readonly path: string;
  readonly value?: unknown;
}

/** A JSON merge patch, or a JSON Patch. */
export type Change = { readonly merge: JsonRecord } | { readonly operations: readonly PatchOperation[] };

/** All that Keelhook asks of an API server. Calls fail with an `ApiError` when it answers, and refuses. */
export interface Cluster {
  /** Whether its connections outlast a call. */
  readonly keepsConnections?: boolean;
  /** A live read; `undefined` when there is no such object. */
  get<T extends KubeObject>(ref: ObjectRef<T>, signal: AbortSignal): Promise<T | undefined>;
  /** A live read of the objects with these labels. A cluster in memory may lack it. */
  readonly list?: <T extends KubeObject>(query: ListQuery<T>, signal: AbortSignal) => Promise<T[]>;
  create(ref: ObjectRef, object: KubeObject, signal: AbortSignal): Promise<void>;
  patch(ref: ObjectRef & { readonly subresource?: string }, change: Change, signal: AbortSignal): Promise<void>;
  delete(ref: ObjectRef & { readonly uid: string }, signal: AbortSignal): Promise<void>;
  /** The Events in which Metacontroller reports this parent's failed syncs. */
  readonly syncErrors?: (parent: { namespace: string; uid: string }, signal: AbortSignal) => Promise<Event[]>;
}

export class ApiError extends KeelhookError {
  readonly apiStatus: number;
  /** Those that the API server found invalid. */
  readonly fields: readonly string[];

  constructor(apiStatus: number, message: string, fields: readonly string[] = []) {
    super('ClusterUnavailable', message);
    this.apiStatus = apiStatus;
    this.fields = fields;
  }
}

export function hasApiStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof ApiError && statuses.includes(error.apiStatus);
}

/** For `catch`, where one of these answers is as good as success. */
export function ignoring(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasApiStatus(error, ...statuses)) throw error;
  };
}
