/** The names that an installation's parts know each other by. */
export const SERVICE_NAME = 'keelhook';
export const TLS_SECRET = 'keelhook-tls';
export const TOKEN_SECRET = 'keelhook-token';
export const DEFAULT_NAMESPACE = 'keelhook';
export const PORTS = { admission: 8443, hooks: 9443, operations: 8080 } as const;

/** Where the API server and Metacontroller find the service. */
export interface Target {
  readonly namespace: string;
  /** In place of the Service, for a process that runs outside the cluster. */
  readonly admissionUrl?: string;
  readonly hookUrl?: string;
  /** PEM. Public, but different in each installation, so it is left out unless given. */
  readonly caBundle?: string;
}

export function serviceHost(namespace: string): string {
  return `${SERVICE_NAME}.${namespace}.svc`;
}
