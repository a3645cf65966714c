import {
  type Affinity,
  type Container,
  hashOf,
  type PodSecurityContext,
  type PodTemplate,
  type Resources,
  restrictedContainer,
  restrictedPod,
} from '../../../kit/index.ts';
import type { Files } from '../config/files.ts';
import type { Spec } from '../defaults.ts';
import { CLAIM_TEMPLATE, type Component, CONFIG_HASH_ANNOTATION, configMapName, labelsOf, PORTS } from '../names.ts';
import type { Password } from '../password.ts';

/** All that pods are made from. */
export interface Blueprint {
  readonly name: string;
  readonly spec: Spec;
  readonly files: Files;
  readonly password: Password | undefined;
}

const REDIS_UID = 999;

export function podTemplate(blueprint: Blueprint, component: Component): PodTemplate {
  const { name, spec, files } = blueprint;
  const { redis } = spec;
  const labels = labelsOf(name, component);
  const own = component === 'redis' ? redis.annotations : {};
  return {
    metadata: { labels, annotations: { ...own, [CONFIG_HASH_ANNOTATION]: hashOf(files[component]) } },
    spec: {
      containers: [container(blueprint, component)],
      volumes: [
        { name: 'config', configMap: { name: configMapName(name) } },
        { name: 'runtime', emptyDir: {} },
      ],
      securityContext: securityContextOf(spec),
      // A server needs time to hand over, and to write its snapshot.
      terminationGracePeriodSeconds: component === 'redis' ? 120 : 30,
      enableServiceLinks: false,
      hostNetwork: redis.hostNetwork,
      dnsPolicy: redis.hostNetwork === true ? 'ClusterFirstWithHostNet' : undefined,
      schedulerName: spec.schedulerName,
      priorityClassName: redis.priorityClassName,
      nodeSelector: redis.nodeSelector,
      tolerations: redis.tolerations,
      affinity: redis.affinity ?? spread(labels),
    },
  };
}

function securityContextOf({ redis }: Spec): PodSecurityContext {
  return redis.podSecurityContext ?? restrictedPod({ runAsUser: REDIS_UID, runAsGroup: REDIS_UID, fsGroup: REDIS_UID });
}

function spread(matchLabels: Record<string, string>): Affinity {
  const podAffinityTerm = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels } };
  return { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm }] } };
}

/** `storage` is for the claim, never for the container. */
export function containerResources({
  requests = {},
  limits = {},
}: Pick<Spec['sentinel'], 'requests' | 'limits'>): Resources {
  const compute = (amounts: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(amounts).filter(([name]) => name !== 'storage'));
  return { requests: compute(requests), limits: compute(limits) };
}

function container({ name, spec, password }: Blueprint, component: Component): Container {
  const script = (file: string, ...args: string[]): string[] => ['/bin/sh', `/etc/redis/${file}`, ...args];
  const downward = { POD_NAME: 'metadata.name', POD_IP: 'status.podIP', NAMESPACE: 'metadata.namespace' };
  const isServer = component === 'redis';
  const { runAsUser = 0, runAsNonRoot = false } = securityContextOf(spec);
  return {
    name: component,
    image: spec.redis.image,
    imagePullPolicy: spec.redis.imagePullPolicy,
    command: script('start.sh'),
    ports: [{ name: component, containerPort: PORTS[component] }],
    env: [
      ...Object.entries(downward).map(([variable, fieldPath]) => ({
        name: variable,
        valueFrom: { fieldRef: { fieldPath } },
      })),
      { name: 'CLUSTER_NAME', value: name },
      { name: 'COMPONENT', value: component },
      ...(password === undefined ? [] : [{ name: 'REDISCLI_AUTH', valueFrom: { secretKeyRef: password.ref } }]),
    ],
    resources: containerResources(spec[component]),
    // Started as root, the image's entry point needs capabilities to become its own user.
    securityContext: runAsNonRoot || runAsUser > 0 ? restrictedContainer() : undefined,
    volumeMounts: [
      { name: 'config', mountPath: '/etc/redis' },
      { name: 'runtime', mountPath: '/run/redis' },
      ...(isServer ? [{ name: CLAIM_TEMPLATE, mountPath: '/data' }] : []),
    ],
    livenessProbe: {
      exec: { command: script('ready.sh', 'live') },
      periodSeconds: 10,
      timeoutSeconds: 5,
      failureThreshold: 6,
    },
    readinessProbe: { exec: { command: script('ready.sh', 'ready') }, periodSeconds: 5, timeoutSeconds: 5 },
    lifecycle: isServer ? { preStop: { exec: { command: script('stop.sh') } } } : undefined,
  };
}
