import type * as k8s from '@kubernetes/client-node/dist/gen/models/all.js';
import { builtInType, type ObjectOf, resourceType, type Wire } from './objects.ts';

export type ConfigMap = ObjectOf<k8s.V1ConfigMap>;
export type Secret = ObjectOf<k8s.V1Secret>;
export type Service = ObjectOf<k8s.V1Service>;
export type Pod = ObjectOf<k8s.V1Pod>;
export type PersistentVolumeClaim = ObjectOf<k8s.V1PersistentVolumeClaim>;
export type PersistentVolume = ObjectOf<k8s.V1PersistentVolume>;
export type StatefulSet = ObjectOf<k8s.V1StatefulSet>;
export type Job = ObjectOf<k8s.V1Job>;
export type Deployment = ObjectOf<k8s.V1Deployment>;
export type HorizontalPodAutoscaler = ObjectOf<k8s.V2HorizontalPodAutoscaler>;
export type PodDisruptionBudget = ObjectOf<k8s.V1PodDisruptionBudget>;
export type Event = ObjectOf<k8s.CoreV1Event>;

export type Affinity = Wire<k8s.V1Affinity>;
export type ApiStatus = Wire<k8s.V1Status>;
export type Container = Wire<k8s.V1Container>;
export type PodAffinityTerm = Wire<k8s.V1PodAffinityTerm>;
export type PodSecurityContext = Wire<k8s.V1PodSecurityContext>;
export type PodTemplate = Wire<k8s.V1PodTemplateSpec>;
export type PolicyRule = Wire<k8s.V1PolicyRule>;
export type SecurityContext = Wire<k8s.V1SecurityContext>;
export type Volume = Wire<k8s.V1Volume>;
export type VolumeMount = Wire<k8s.V1VolumeMount>;

export const configMaps = builtInType<ConfigMap>('v1', 'ConfigMap');
export const secrets = builtInType<Secret>('v1', 'Secret');
export const services = builtInType<Service>('v1', 'Service');
export const events = builtInType<Event>('v1', 'Event');
export const pods = builtInType<Pod>('v1', 'Pod');
export const persistentVolumeClaims = builtInType<PersistentVolumeClaim>('v1', 'PersistentVolumeClaim');
export const persistentVolumes = resourceType<PersistentVolume>(
  'v1',
  'PersistentVolume',
  'persistentvolumes',
  'Cluster',
);
export const statefulSets = builtInType<StatefulSet>('apps/v1', 'StatefulSet');
export const jobs = builtInType<Job>('batch/v1', 'Job');
export const deployments = builtInType<Deployment>('apps/v1', 'Deployment');
export const horizontalPodAutoscalers = builtInType<HorizontalPodAutoscaler>(
  'autoscaling/v2',
  'HorizontalPodAutoscaler',
);
export const podDisruptionBudgets = builtInType<PodDisruptionBudget>('policy/v1', 'PodDisruptionBudget');
