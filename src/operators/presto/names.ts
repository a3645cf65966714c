// Every name and label that the original operator used. Selectors are immutable, so none of these may change.

export type RoleName = 'coordinator' | 'worker';

export const CONFIG_HASH_ANNOTATION = 'prestooperator.k8s.io/config-hash';
export const PRE_STOP_FILE = 'pre-stop.sh';
export const PASSWD_KEY = 'passwd';
export const POD_NAME_VARIABLE = 'POD_NAME';

export const configMapName = (cluster: string): string => `${cluster}-presto-configmap`;
export const catalogMapName = (cluster: string): string => `${cluster}-catalog-configmap`;
export const workloadName = (cluster: string, role: RoleName): string => `${cluster}-${role}`;
export const containerName = (role: RoleName): string => `presto-${role}`;
export const configKey = (role: RoleName, file: string): string => `${role}.${file}`;

export function clusterLabels(cluster: string): Record<string, string> {
  return { controller: cluster };
}

export function labelsOf(cluster: string, part: RoleName | 'coordinator-service'): Record<string, string> {
  return { app: `presto-${part}`, ...clusterLabels(cluster) };
}
