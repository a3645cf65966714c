// Types only: the client library itself is slow to load, and only cluster/ may do that.
import type * as k8s from '@kubernetes/client-node/dist/gen/models/all.js';
import { type KubeObject, resourceType, type ResourceType } from './objects.ts';

/** The client's models as they are on the wire, where a time is a string. */
type Wire<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Wire<T[Key]> } : T;
type WireObject<T> = KubeObject & Omit<Wire<T>, keyof KubeObject>;

export type ConfigMap = WireObject<k8s.V1ConfigMap>;
export type Secret = WireObject<k8s.V1Secret>;
export type Service = WireObject<k8s.V1Service>;
export type Pod = WireObject<k8s.V1Pod>;
export type PersistentVolumeClaim = WireObject<k8s.V1PersistentVolumeClaim>;
export type PersistentVolume = WireObject<k8s.V1PersistentVolume>;
export type StatefulSet = WireObject<k8s.V1StatefulSet>;
export type Job = WireObject<k8s.V1Job>;
export type Deployment = WireObject<k8s.V1Deployment>;
export type HorizontalPodAutoscaler = WireObject<k8s.V2HorizontalPodAutoscaler>;
export type PodDisruptionBudget = WireObject<k8s.V1PodDisruptionBudget>;

export type Affinity = Wire<k8s.V1Affinity>;
export type Container = Wire<k8s.V1Container>;
export type PodSecurityContext = Wire<k8s.V1PodSecurityContext>;
export type PodTemplate = Wire<k8s.V1PodTemplateSpec>;
export type SecurityContext = Wire<k8s.V1SecurityContext>;
export type Volume = Wire<k8s.V1Volume>;
export type VolumeMount = Wire<k8s.V1VolumeMount>;

export const configMaps = resourceType<ConfigMap>('v1', 'ConfigMap', 'configmaps');
export const secrets = resourceType<Secret>('v1', 'Secret', 'secrets');
export const services = resourceType<Service>('v1', 'Service', 'services');
export const events = resourceType('v1', 'Event', 'events');
export const pods = resourceType<Pod>('v1', 'Pod', 'pods');
export const persistentVolumeClaims = resourceType<PersistentVolumeClaim>(
  'v1',
  'PersistentVolumeClaim',
  'persistentvolumeclaims',
);
export const persistentVolumes: ResourceType<PersistentVolume> = {
  ...resourceType('v1', 'PersistentVolume', 'persistentvolumes'),
  clusterScoped: true,
};
export const statefulSets = resourceType<StatefulSet>('apps/v1', 'StatefulSet', 'statefulsets');
export const jobs = resourceType<Job>('batch/v1', 'Job', 'jobs');
export const deployments = resourceType<Deployment>('apps/v1', 'Deployment', 'deployments');
export const horizontalPodAutoscalers = resourceType<HorizontalPodAutoscaler>(
  'autoscaling/v2',
  'HorizontalPodAutoscaler',
  'horizontalpodautoscalers',
);
export const podDisruptionBudgets = resourceType<PodDisruptionBudget>(
  'policy/v1',
  'PodDisruptionBudget',
  'poddisruptionbudgets',
);
