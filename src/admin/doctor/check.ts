import type { AdminApi } from '../../cluster/admin-api.ts';
import type { Operator } from '../../kit/contract/operator.ts';
import type { Policy } from '../../kit/contract/policy.ts';
import type { Deployment } from '../../kit/kube/resources.ts';
import type { StoredCredentials } from '../credentials.ts';
import type { Controller, WebhookConfiguration } from '../resources.ts';

/** What several checks look at, read once. */
export interface DoctorContext {
  readonly api: AdminApi;
  readonly operators: readonly Operator[];
  readonly policies: readonly Policy[];
  readonly namespace: string;
  readonly now: Date;
  readonly deployment: Deployment | undefined;
  readonly credentials: StoredCredentials;
  readonly webhooks: readonly WebhookConfiguration[];
  readonly controllers: readonly Controller[];
  /** The gauges of each running pod; `undefined` for one whose metrics could not be read. */
  readonly replicas: readonly (ReadonlyMap<string, number> | undefined)[];
}

export interface Diagnosis {
  readonly result: 'ok' | 'warning' | 'failed';
  readonly message: string;
  readonly remedy?: string;
}

/** A check has one thing to say, or several. */
export type Diagnoses = Diagnosis | Diagnosis[];

export type Check = (context: DoctorContext) => Diagnoses | Promise<Diagnoses>;

export const REINSTALL = 'Run "keelhook install", or apply your manifests again';

export function failure(message: string, remedy: string): Diagnosis {
  return { result: 'failed', message, remedy };
}

export function caution(message: string, remedy: string): Diagnosis {
  return { result: 'warning', message, remedy };
}

export function ok(message: string): Diagnosis {
  return { result: 'ok', message };
}

/** A few of many names. */
export function some(names: readonly string[]): string {
  return names.slice(0, 5).join(', ') + (names.length > 5 ? ` and ${names.length - 5} more` : '');
}
