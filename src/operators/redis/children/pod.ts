import {
  type Container,
  fieldEnv,
  hashOf,
  HOSTNAME_LABEL,
  type PodSecurityContext,
  type PodTemplate,
  preferApart,
  type Resources,
  restrictedContainer,
  restrictedPod,
  type Volume,
  withPodOverrides,
} from '../../../kit/index.ts';
import type { Files } from '../config/files.ts';
import { ACCOUNTS } from '../config/users.ts';
import type { Spec } from '../defaults.ts';
import {
  aclSecretName,
  CLAIM_TEMPLATE,
  type Component,
  CONFIG_HASH_ANNOTATION,
  configMapName,
  labelsOf,
  PASSWORD_KEY,
  PORTS,
  TLS_PORTS,
  usersSecretName,
} from '../names.ts';
import type { Password } from '../password.ts';
import { PATHS } from '../scripts/library.ts';
import { SOCKET_MOUNT, TLS_MOUNT, tlsVolume } from '../shared/client.ts';
import { withExporter } from '../shared/metrics.ts';
import { ACL_MOUNT } from '../shared/users.ts';

/** All that pods are made from. */
export interface Blueprint {
  readonly name: string;
  readonly namespace: string;
  readonly spec: Spec;
  readonly files: Files;
  readonly password: Password | undefined;
  /** Whether the agent stops the writes of a master that is isolated. */
  readonly isFenced: boolean;
  /** Also while TLS is being turned off, so this and not the spec says how a sidecar connects. */
  readonly hasTls: boolean;
  readonly hasAcl: boolean;
}

export const REDIS_UID = 999;

export function podTemplate(blueprint: Blueprint, component: Component): PodTemplate {
  return withPodOverrides(ownPodTemplate(blueprint, component), blueprint.spec[component].podOverrides);
}

export function ownPodTemplate(blueprint: Blueprint, component: Component): PodTemplate {
  return withExporter(bareTemplate(blueprint, component), blueprint, component);
}

function bareTemplate(blueprint: Blueprint, component: Component): PodTemplate {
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
        ...secretVolumes(blueprint),
        ...accessVolumes(blueprint),
      ],
      securityContext: securityContextOf(spec),
      // A server needs time to switch over, and to write its snapshot.
      terminationGracePeriodSeconds: component === 'redis' ? 120 : 30,
      enableServiceLinks: false,
      hostNetwork: redis.hostNetwork,
      dnsPolicy: redis.hostNetwork === true ? 'ClusterFirstWithHostNet' : undefined,
      schedulerName: spec.schedulerName,
      priorityClassName: redis.priorityClassName,
      nodeSelector: redis.nodeSelector,
      tolerations: redis.tolerations,
      affinity: redis.affinity ?? preferApart({ topologyKey: HOSTNAME_LABEL, labelSelector: { matchLabels: labels } }),
    },
  };
}

/** With its keys listed, a pod waits until a Secret has them. */
function secretVolumes({ name, password }: Blueprint): Volume[] {
  const users = { secretName: usersSecretName(name), items: ACCOUNTS.map((key) => ({ key, path: key })) };
  const own = password && { secretName: password.ref.name, items: [{ key: password.ref.key, path: PASSWORD_KEY }] };
  return [{ name: 'users', secret: users }, ...(own ? [{ name: 'password', secret: own }] : [])];
}

function accessVolumes({ name, hasTls, hasAcl }: Blueprint): Volume[] {
  return [
    ...(hasAcl ? [{ name: ACL_MOUNT.name, secret: { secretName: aclSecretName(name) } }] : []),
    ...(hasTls ? [tlsVolume(name), { name: SOCKET_MOUNT.name, emptyDir: {} }] : []),
  ];
}

function securityContextOf({ redis }: Spec): PodSecurityContext {
  return redis.podSecurityContext ?? restrictedPod({ runAsUser: REDIS_UID, runAsGroup: REDIS_UID, fsGroup: REDIS_UID });
}

function mayStartAsRoot(spec: Spec, component: Component): boolean {
  const own = { spec: { containers: [], securityContext: securityContextOf(spec) } };
  const { securityContext } = withPodOverrides(own, spec[component].podOverrides).spec ?? {};
  return securityContext?.runAsNonRoot !== true && (securityContext?.runAsUser ?? 0) === 0;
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

function container({ name, spec, password, isFenced, hasTls, hasAcl }: Blueprint, component: Component): Container {
  const script = (file: string, ...args: string[]): string[] => ['/bin/sh', `/etc/redis/${file}`, ...args];
  const isServer = component === 'redis';
  return {
    name: component,
    image: spec.redis.image,
    imagePullPolicy: spec.redis.imagePullPolicy,
    command: script('run.sh'),
    ports: [
      { name: component, containerPort: PORTS[component] },
      ...(hasTls ? [{ name: 'tls', containerPort: TLS_PORTS[component] }] : []),
    ],
    env: [
      ...fieldEnv({ POD_NAME: 'metadata.name', POD_IP: 'status.podIP', NAMESPACE: 'metadata.namespace' }),
      { name: 'CLUSTER_NAME', value: name },
      { name: 'COMPONENT', value: component },
      ...(isServer ? [{ name: 'STOP_WRITES_WHEN_ISOLATED', value: String(isFenced) }] : []),
      // For whoever runs redis-cli in the pod. The scripts read the files.
      ...(password === undefined ? [] : [{ name: 'REDISCLI_AUTH', valueFrom: { secretKeyRef: password.ref } }]),
    ],
    resources: containerResources(spec[component]),
    // Started as root, the image's entry point needs capabilities to become its own user.
    securityContext: mayStartAsRoot(spec, component) ? undefined : restrictedContainer(),
    volumeMounts: [
      { name: 'config', mountPath: '/etc/redis' },
      { name: 'runtime', mountPath: '/run/redis' },
      { name: 'users', mountPath: PATHS.users, readOnly: true },
      ...(password === undefined ? [] : [{ name: 'password', mountPath: PATHS.password, readOnly: true }]),
      ...(hasAcl ? [ACL_MOUNT] : []),
      ...(hasTls ? [TLS_MOUNT, SOCKET_MOUNT] : []),
      ...(isServer ? [{ name: CLAIM_TEMPLATE, mountPath: '/data' }] : []),
    ],
    // A server has none: one that does not answer may hold the only copy of the data.
    livenessProbe: isServer
      ? undefined
      : { exec: { command: script('probe.sh', 'live') }, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6 },
    readinessProbe: { exec: { command: script('probe.sh', 'ready') }, periodSeconds: 5, timeoutSeconds: 5 },
    lifecycle: isServer ? { preStop: { exec: { command: script('pre-stop.sh') } } } : undefined,
  };
}
