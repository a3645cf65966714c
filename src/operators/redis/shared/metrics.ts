// The exporter beside each server and sentinel, and the PodMonitor that has Prometheus scrape them.
import {
  checkResources,
  child,
  type Container,
  type Finding,
  isFloatingImage,
  type KubeObject,
  type PodTemplate,
  problem,
  resourceType,
  restrictedContainer,
  type Secret,
  secrets,
  type SyncInput,
  warning,
} from '../../../kit/index.ts';
import { internalPasswordsOf } from '../children/internal-passwords.ts';
import type { Spec } from '../defaults.ts';
import { clusterLabels, type Component, labelsOf, metricsSecretName } from '../names.ts';
import type { Settings } from '../schema.ts';
import { metricsClient } from './client.ts';
import { encoded, type Fleet, isMounted } from './fleet.ts';
import { EXPORTER_DEFAULTS } from './operations-schema.ts';

export const podMonitors = resourceType<KubeObject & { spec: object }>(
  'monitoring.coreos.com/v1',
  'PodMonitor',
  'podmonitors',
);

const NAME = 'metrics';
const PORT = 9121;
const LOGIN = { name: 'metrics-login', mountPath: '/etc/redis-exporter', readOnly: true };
const LOGIN_FILE = 'passwords.json';
const COMPONENTS = ['redis', 'sentinel'] as const;

/** The part of a pod's blueprint that the exporter depends on. */
interface Blueprint {
  readonly name: string;
  readonly spec: Spec;
  readonly hasTls: boolean;
}

export function withExporter(template: PodTemplate, blueprint: Blueprint, component: Component): PodTemplate {
  if (blueprint.spec.metrics?.enabled !== true) return template;
  const { containers = [], volumes = [] } = template.spec ?? {};
  // With its key listed, a pod waits until the Secret has it.
  const secret = { secretName: metricsSecretName(blueprint.name), items: [{ key: LOGIN_FILE, path: LOGIN_FILE }] };
  const added = {
    containers: [...containers, exporter(blueprint, component)],
    volumes: [...volumes, { name: LOGIN.name, secret }],
  };
  return { ...template, spec: { ...template.spec, ...added } };
}

/** It has no probe: a slow scrape must not take a server out of its Service. */
function exporter(blueprint: Blueprint, component: Component): Container {
  const { metrics, redis } = blueprint.spec;
  const { user, url, volumeMounts } = metricsClient(blueprint, component);
  // A server and a sentinel can share a node.
  const port = component === 'sentinel' && redis.hostNetwork === true ? PORT + 1 : PORT;
  const variables = {
    REDIS_ADDR: url,
    REDIS_USER: user,
    REDIS_PASSWORD_FILE: `${LOGIN.mountPath}/${LOGIN_FILE}`,
    REDIS_EXPORTER_WEB_LISTEN_ADDRESS: `:${port}`,
    REDIS_EXPORTER_DISABLE_SCRAPE_ENDPOINT: 'true',
  };
  return {
    name: NAME,
    image: metrics?.image ?? EXPORTER_DEFAULTS.image,
    imagePullPolicy: redis.imagePullPolicy,
    env: Object.entries(variables).map(([name, value]) => ({ name, value })),
    ports: [{ name: NAME, containerPort: port }],
    resources: metrics?.resources ?? { requests: EXPORTER_DEFAULTS.resources, limits: EXPORTER_DEFAULTS.resources },
    securityContext: { ...restrictedContainer(), readOnlyRootFilesystem: true },
    volumeMounts: [LOGIN, ...volumeMounts],
  };
}

export function metricsChildren(input: SyncInput<Spec, unknown, Settings>, fleet: Fleet): KubeObject[] {
  const { metadata, spec } = input.parent;
  const { enabled = false, podMonitor } = spec.metrics ?? {};
  // Pods that still have the exporter need its Secret until they are replaced.
  const isNeeded = enabled || isMounted(fleet, metricsSecretName(metadata.name));
  const isMonitored = enabled && input.settings.podMonitors && podMonitor?.enabled !== false;
  return [...(isNeeded ? [loginSecret(input)] : []), ...(isMonitored ? [podMonitorOf(metadata.name, spec)] : [])];
}

/**
 * An older exporter dials any address that a caller of /scrape names, and would send it a password from a variable. One
 * from this file goes only to its own address. Later versions look the address up with the user's name in it.
 */
function loginSecret(input: SyncInput): Secret {
  const { name } = input.parent.metadata;
  const password = internalPasswordsOf(input)?.admin;
  const addresses = COMPONENTS.flatMap((component) =>
    [false, true].map((hasTls) => metricsClient({ name, hasTls }, component)),
  ).flatMap(({ url, user }) => [url, url.replace('://', `://${user}@`)]);
  const file = JSON.stringify(Object.fromEntries(addresses.map((address) => [address, password])));
  return child(secrets, {
    metadata: { name: metricsSecretName(name), labels: labelsOf(name, 'redis') },
    data: password === undefined ? undefined : encoded({ [LOGIN_FILE]: file }),
  });
}

function podMonitorOf(cluster: string, { metrics }: Spec): KubeObject {
  const { labels, intervalSeconds } = metrics?.podMonitor ?? {};
  const own = clusterLabels(cluster);
  return child(podMonitors, {
    metadata: { name: `${cluster}-redis`, labels: { ...labels, ...own } },
    spec: {
      selector: { matchLabels: own },
      podTargetLabels: ['app.kubernetes.io/instance', 'app.kubernetes.io/component'],
      podMetricsEndpoints: [{ port: NAME, interval: intervalSeconds && `${intervalSeconds}s` }],
    },
  });
}

export function* checkMetrics({ metrics }: Spec, settings: Settings): Iterable<Finding> {
  const path = ['spec', 'metrics'];
  const { enabled, ...options } = metrics ?? {};
  const { image, resources, podMonitor } = options;
  yield* checkResources(resources, [...path, 'resources']);
  for (const key of Object.keys(podMonitor?.labels ?? {})) {
    if (!Object.hasOwn(clusterLabels(''), key) && key !== 'controller-uid') continue;
    yield problem([...path, 'podMonitor', 'labels', key], 'is set by Keelhook or Metacontroller', 'Reserved');
  }
  if (enabled !== true) {
    yield* Object.keys(options).map((key) =>
      warning([...path, key], 'has no effect unless enabled is true', 'NoEffect'),
    );
    return;
  }
  if (image !== undefined && isFloatingImage(image)) {
    yield warning(
      [...path, 'image'],
      'has the tag latest or none, so a restart can change the version',
      'FloatingImage',
    );
  }
  if (podMonitor !== undefined && !settings.podMonitors) {
    yield warning(
      [...path, 'podMonitor'],
      'has no effect unless Keelhook runs with redis.podMonitors=true',
      'NoEffect',
    );
  }
}
