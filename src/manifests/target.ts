import { SERVICE_NAME } from '../kit/contract/install-config.ts';

/** The names that an installation's parts know each other by. */
export { DEFAULT_NAMESPACE, METACONTROLLER_NAMESPACE, SERVICE_NAME } from '../kit/contract/install-config.ts';
export const TLS_SECRET = 'keelhook-tls';
export const TOKEN_SECRET = 'keelhook-token';
/** Signs renewals. No pod mounts it. */
export const CA_SECRET = 'keelhook-ca';
export const CERTIFICATE_DAYS = 825;
export const PORTS = { admission: 8443, hooks: 9443, operations: 8080 } as const;

/** Where the API server and Metacontroller find the service. */
export interface Target {
  readonly namespace: string;
  /** In place of the Service, for a process that runs outside the cluster. */
  readonly admissionUrl?: string;
  readonly hookUrl?: string;
  /** Both of those are one address, at which a call may find no process running. It has no Secret for its TLS. */
  readonly isServerless?: boolean;
  /** PEM. Public, but different in each installation, so it is left out unless given. */
  readonly caBundle?: string;
  readonly image?: string;
  /** The value of `--operators`, if it was given. */
  readonly selected?: readonly string[];
  readonly metacontrollerNamespace?: string;
  /** Changes with the CA and the token. In the hooks' URLs, it makes Metacontroller read both again. */
  readonly credentialsId?: string;
  /** Changes with the Secrets that the pods mount, and so replaces the pods. */
  readonly mountedId?: string;
  readonly replicas?: number;
}

/** On every object of an installation, and the selector of its pods. */
export const LABELS = { 'app.kubernetes.io/name': 'keelhook' } as const;

/** How long a caller waits for an answer. By default a cold start gets as long as the API server allows a webhook. */
export function timeoutSeconds({ isServerless }: Target, whenRunning: number, whenCold = 30): number {
  return isServerless === true ? whenCold : whenRunning;
}

export function serviceHost(namespace: string): string {
  return `${SERVICE_NAME}.${namespace}.svc`;
}
