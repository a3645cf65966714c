// Names, labels and paths. Many are the original operator's, and selectors are immutable, so none may change.

export type RoleName = 'coordinator' | 'worker';

export const CONFIG_HASH_ANNOTATION = 'prestooperator.k8s.io/config-hash';
/** Covers what a worker must have in common with its coordinator. */
export const CLUSTER_HASH_ANNOTATION = 'prestooperator.k8s.io/cluster-hash';
export const PRE_STOP_FILE = 'pre-stop.sh';
export const PASSWD_KEY = 'passwd';
export const POD_NAME_VARIABLE = 'POD_NAME';
export const SHARED_SECRET_VARIABLE = 'KEELHOOK_SHARED_SECRET';
export const SHUTDOWN_USER_VARIABLE = 'KEELHOOK_SHUTDOWN_USER';

export const NODE_SECRET_KEYS = { sharedSecret: 'shared-secret', shutdownUser: 'shutdown-user' } as const;
export const METRICS_LOGIN_KEYS = { username: 'metrics-user', password: 'metrics-password' } as const;
export const WORKER_RULES_KEY = 'worker-rules.json';
export const KEYSTORE_KEY = 'keystore.pem';
export const METRICS_USER = 'keelhook-metrics';

export const PRESTO_UID = 1000;
export const PASSWD_PATH = '/etc/passwd';
export const FEATURE_DIRECTORY = '/var/keelhook';
export const coresitePath = (file: string): string => `/tmp/${file}`;

export const configMapName = (cluster: string): string => `${cluster}-presto-configmap`;
export const catalogMapName = (cluster: string): string => `${cluster}-catalog-configmap`;
export const nodeSecretName = (cluster: string): string => `${cluster}-presto-nodes`;
export const tlsSecretName = (cluster: string): string => `${cluster}-presto-keystore`;
export const discoveryServiceName = (cluster: string): string => `${cluster}-discovery`;
export const monitorName = (cluster: string): string => `${cluster}-presto`;
export const workloadName = (cluster: string, role: RoleName): string => `${cluster}-${role}`;
export const containerName = (role: RoleName): string => `presto-${role}`;
export const configKey = (role: RoleName, file: string): string => `${role}.${file}`;

export function clusterLabels(cluster: string): Record<string, string> {
  return { controller: cluster };
}

export function labelsOf(cluster: string, part: RoleName | 'coordinator-service'): Record<string, string> {
  return { app: `presto-${part}`, ...clusterLabels(cluster) };
}
