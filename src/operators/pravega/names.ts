// Every name and label that the original operator used. Selectors are immutable, so none of these may change.
import { hashOf } from '../../kit/index.ts';

/** Each is also the value of the `component` label, and the name of the main container. */
export const BOOKIE = 'bookie';
export const SEGMENT_STORE = 'pravega-segmentstore';
export const CONTROLLER = 'pravega-controller';

export type Component = typeof BOOKIE | typeof SEGMENT_STORE | typeof CONTROLLER;

export const VERSION_ANNOTATION = 'pravega.version';
export const CONFIG_HASH_ANNOTATION = 'pravega.pravega.io/config-hash';

export const BOOKIE_PORT = 3181;
export const REST_PORT = 10080;
export const GRPC_PORT = 9090;
/** Of a segment store. */
export const HEALTH_PORT = 6061;
export const MAX_PORT = 65_535;

export const BOOKIE_PVCS = ['journal', 'ledger', 'index'] as const;
export const CACHE_PVC = 'cache';

/** Of the ConfigMap, and of the workload unless `workloadName` says otherwise. */
export const componentName = (cluster: string, component: Component): string => `${cluster}-${component}`;
export const bookieServiceName = (cluster: string): string => `${cluster}-bookie-headless`;
export const znodeOf = (cluster: string): string => `/pravega/${cluster}`;

export function budgetName(cluster: string, component: Component): string {
  return component === SEGMENT_STORE ? `${cluster}-segmentstore` : componentName(cluster, component);
}

/** A Job's name becomes a label value. */
export function jobName(cluster: string, suffix: string): string {
  const room = 63 - suffix.length - 1;
  if (cluster.length <= room) return `${cluster}-${suffix}`;
  return `${cluster.slice(0, room - 8)}${hashOf(cluster).slice(0, 8)}-${suffix}`;
}

export function clusterLabels(cluster: string): Record<string, string> {
  return { app: 'pravega-cluster', pravega_cluster: cluster };
}

export function selectorOf(cluster: string, component: string): Record<string, string> {
  return { ...clusterLabels(cluster), component };
}

/** Three numbers, then anything that an image tag may hold. */
const SYNTAX = /^(?=.{1,128}$)v?\d+\.\d+\.\d+[\w.-]*$/;

export function isVersion(text: string): boolean {
  return SYNTAX.test(text);
}
