// Names and labels. Selectors, claims and the addresses that servers announce depend on them, so none may change.

export type Component = 'redis' | 'sentinel';

export const PORTS: Readonly<Record<Component, number>> = { redis: 6379, sentinel: 26379 };
export const TLS_PORTS: Readonly<Record<Component, number>> = { redis: 6380, sentinel: 26380 };
export const ROLE_LABEL = 'anywhy.github.io/node-role';
export const MODE_LABEL = 'anywhy.github.io/cluster-mode';
export const POD_NAME_LABEL = 'statefulset.kubernetes.io/pod-name';
export const CONFIG_HASH_ANNOTATION = 'anywhy.github.io/config-hash';
export const FORCE_MASTER_ANNOTATION = 'anywhy.github.io/force-master';
export const SWITCHOVER_ANNOTATION = 'anywhy.github.io/switchover-to';
export const POD_NAME_ANNOTATION = 'anywhy.github.io/pod-name';
/** Changing it makes the kubelet refresh a pod's files at once. */
export const REFRESH_ANNOTATION = 'anywhy.github.io/refresh';
export const TLS_REFRESH_ANNOTATION = 'anywhy.github.io/refresh-tls';
export const CLAIM_TEMPLATE = 'redis';
export const PASSWORD_KEY = 'password';

export const setName = (cluster: string, component: Component): string => `${cluster}-${component}`;
export const peerServiceName = (cluster: string, component: Component): string => `${cluster}-${component}-peer`;
export const masterServiceName = (cluster: string): string => `${cluster}-redis`;
export const replicaServiceName = (cluster: string): string => `${cluster}-redis-slave`;
export const configMapName = (cluster: string): string => `${cluster}-redis-conf`;
export const authSecretName = (cluster: string): string => `${cluster}-redis-auth`;
export const metricsSecretName = (cluster: string): string => `${cluster}-redis-metrics`;
export const usersSecretName = (cluster: string): string => `${cluster}-redis-internal`;
export const aclSecretName = (cluster: string): string => `${cluster}-redis-internal-acl`;
export const tlsSecretName = (cluster: string): string => `${cluster}-redis-internal-tls`;
/** The ConfigMap that the original operator's Helm chart makes. It is the user's, and only ever read. */
export const userConfigName = (cluster: string): string => `${cluster}-redis`;

export function clusterLabels(cluster: string): Record<string, string> {
  return {
    'app.kubernetes.io/name': 'redis-cluster',
    'app.kubernetes.io/managed-by': 'redis-operator',
    'app.kubernetes.io/instance': cluster,
  };
}

export function labelsOf(cluster: string, component: Component, mode = 'replica'): Record<string, string> {
  return {
    ...clusterLabels(cluster),
    'app.kubernetes.io/component': component,
    [MODE_LABEL]: mode,
  };
}
