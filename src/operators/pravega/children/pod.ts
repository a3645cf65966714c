import {
  type Affinity,
  type Container,
  type Env,
  type EnvFrom,
  fieldEnv,
  hashOf,
  HOSTNAME_LABEL,
  type PodTemplate,
  preferApart,
  unexpanded,
} from '../../../kit/index.ts';
import { environmentOf } from '../config/environment.ts';
import { COPY_PLUGIN } from '../config/scripts.ts';
import {
  BOOKIE,
  BOOKIE_PORT,
  type Component,
  componentName,
  CONFIG_HASH_ANNOTATION,
  CONTROLLER,
  GRPC_PORT,
  REST_PORT,
  SEGMENT_STORE,
  VERSION_ANNOTATION,
} from '../names.ts';
import type { Role, Topology } from '../topology.ts';
import { probesOf } from './probes.ts';
import { advertisedSettings } from './services.ts';
import { attachmentsOf, PLUGIN_VOLUME, pluginDirectory, volumesOf } from './volumes.ts';

/** `pvcs` names the PVC templates of the pod's StatefulSet. */
export function podTemplate(topology: Topology, role: Role, version: string, pvcs: readonly string[]): PodTemplate {
  const { component } = role;
  const attachments = attachmentsOf(topology, component, pvcs);
  const { segmentStoreContainers = [], segmentStoreAdditionalVolumes = [] } =
    component === SEGMENT_STORE ? topology.pravega : {};
  const main = { ...mainContainer(topology, role, version), volumeMounts: attachments.map(({ mount }) => mount) };
  const ours = { [VERSION_ANNOTATION]: version, [CONFIG_HASH_ANNOTATION]: configHash(topology, component, version) };
  return {
    metadata: { labels: role.labels, annotations: { ...role.annotations, ...ours } },
    spec: {
      initContainers: [...(role.initContainers ?? []), ...pluginCopiers(topology, component)],
      containers: [main, ...segmentStoreContainers],
      volumes: [...volumesOf(attachments), ...segmentStoreAdditionalVolumes],
      serviceAccountName: role.serviceAccountName,
      securityContext: role.securityContext,
      affinity: role.affinity ?? defaultAffinity(topology.name, component),
      tolerations: role.tolerations,
    },
  };
}

/** Covers what a pod reads only when it starts. */
export function configHash(topology: Topology, component: Component, version: string): string {
  const advertised = component === SEGMENT_STORE ? advertisedSettings(topology) : [];
  return hashOf([environmentOf(topology, component, version), ...advertised]);
}

function mainContainer(topology: Topology, role: Role, version: string): Container {
  const { component } = role;
  const { args, ports } = {
    [BOOKIE]: { args: [], ports: { bookie: BOOKIE_PORT } },
    [CONTROLLER]: { args: ['controller'], ports: { rest: REST_PORT, grpc: GRPC_PORT } },
    [SEGMENT_STORE]: { args: ['segmentstore'], ports: { server: topology.ports.server } },
  }[component];
  return {
    name: component,
    image: `${role.repository}:${version}`,
    imagePullPolicy: role.pullPolicy,
    args,
    ports: Object.entries<number>(ports).map(([name, containerPort]) => ({ name, containerPort })),
    envFrom: [
      { configMapRef: { name: componentName(topology.name, component) } },
      ...(component === SEGMENT_STORE ? segmentStoreSources(topology) : []),
    ],
    env: [...builtInEnv(topology, component), ...(role.env ?? [])],
    resources: role.resources,
    securityContext: topology.isAlpha ? undefined : { privileged: false },
    ...probesOf(topology, role, version),
  };
}

export function builtInEnv({ pravega }: Topology, component: Component): Env {
  const { secret, mountPath = '' } = pravega.influxDBSecret ?? {};
  const identity = fieldEnv({ POD_NAME: 'metadata.name', POD_NAMESPACE: 'metadata.namespace' });
  return [
    ...(component === SEGMENT_STORE ? identity : []),
    ...(secret ? [{ name: 'INFLUX_DB_SECRET_MOUNT_PATH', value: unexpanded(mountPath) }] : []),
  ];
}

function segmentStoreSources({ pravega, store }: Topology): EnvFrom {
  const map = pravega.segmentStoreEnvVars?.trim();
  const secret = pravega.segmentStoreSecret?.mountPath ? undefined : pravega.segmentStoreSecret?.secret?.trim();
  const credentials = store.ecs?.credentials?.trim();
  return [
    ...(map ? [{ configMapRef: { name: map } }] : []),
    ...(secret ? [{ secretRef: { name: secret } }] : []),
    ...(credentials ? [{ prefix: 'EXTENDEDS3_', secretRef: { name: credentials } }] : []),
  ];
}

export function pluginCopiers(topology: Topology, component: Component): Container[] {
  const { authHandlers = [] } = (component === CONTROLLER ? topology.pravega.authImplementations : undefined) ?? {};
  const mountPath = pluginDirectory(topology);
  return authHandlers.map(({ image, source = '' }, index) => ({
    name: `${PLUGIN_VOLUME}${index}`,
    image,
    command: ['/bin/sh', '-c', COPY_PLUGIN, 'sh', unexpanded(source), unexpanded(mountPath)],
    volumeMounts: [{ name: PLUGIN_VOLUME, mountPath }],
  }));
}

function defaultAffinity(cluster: string, component: Component): Affinity {
  const matchExpressions = Object.entries({ component, pravega_cluster: cluster }).map(([key, value]) => ({
    key,
    operator: 'In',
    values: [value],
  }));
  return preferApart({ labelSelector: { matchExpressions }, topologyKey: HOSTNAME_LABEL });
}
