import {
  type Container,
  fieldEnv,
  type PodTemplate,
  restrictedContainer,
  restrictedPod,
  withoutPasswd,
  withPodOverrides,
} from '../../../kit/index.ts';
import { readinessCommand } from '../config/scripts.ts';
import { ETC_DIRECTORY, LAUNCHER, PRESTO_UID } from '../layout.ts';
import { CONFIG_HASH_ANNOTATION, containerName, labelsOf, POD_NAME_VARIABLE, PRE_STOP_FILE } from '../names.ts';
import { type Role, shutdownGraceSeconds, type Topology } from '../topology.ts';
import { storageOf } from './storage.ts';

const SECONDS_FOR_TASKS = 300;
/** Presto's own default, for a grace period that only the pod can resolve. */
const ASSUMED_GRACE_SECONDS = 120;

export function podTemplate(topology: Topology, role: Role, configHash: string): PodTemplate {
  return withPodOverrides(ownPodTemplate(topology, role, configHash), role.spec.podOverrides);
}

export function ownPodTemplate(topology: Topology, role: Role, configHash: string): PodTemplate {
  const { name, spec, layout } = topology;
  const { volumes, volumeMounts } = storageOf(topology, role);
  const groups = layout === 'prestodb' ? { runAsGroup: PRESTO_UID, fsGroup: PRESTO_UID } : {};
  const template = {
    metadata: {
      labels: labelsOf(name, role.name),
      annotations: { ...role.spec.annotations, [CONFIG_HASH_ANNOTATION]: configHash },
    },
    spec: {
      containers: [{ ...container(topology, role), volumeMounts }],
      volumes,
      securityContext: restrictedPod({ runAsUser: PRESTO_UID, ...groups }),
      serviceAccountName: spec.serviceAccountName,
      imagePullSecrets: spec.imagePullSecrets,
      enableServiceLinks: false,
      nodeSelector: role.spec.nodeSelector,
      tolerations: role.spec.tolerations,
      affinity: role.spec.affinity,
      terminationGracePeriodSeconds: role.name === 'worker' ? workerGraceSeconds(topology) : undefined,
    },
  };
  return role.uid === undefined ? withoutPasswd(template) : template;
}

function workerGraceSeconds({ spec, worker }: Topology): number {
  const grace = shutdownGraceSeconds(worker) ?? ASSUMED_GRACE_SECONDS;
  return spec.workerConfig.terminationGracePeriodSeconds ?? 2 * grace + SECONDS_FOR_TASKS;
}

function container({ spec, layout }: Topology, role: Role): Container {
  const { port, scheme } = role.listener;
  const httpGet = { path: '/v1/info', port, scheme: scheme.toUpperCase() };
  const preStop = { exec: { command: ['/bin/sh', `${ETC_DIRECTORY[layout]}/${PRE_STOP_FILE}`] } };
  return {
    name: containerName(role.name),
    image: spec.image,
    imagePullPolicy: spec.imagePullPolicy ?? (layout === 'legacy' ? 'Always' : undefined),
    // Not the image's entry point: some versions of it write to etc, and some do not pass SIGTERM on.
    command: layout === 'prestodb' ? [LAUNCHER, 'run', `-Dnode.id=$(${POD_NAME_VARIABLE})`] : undefined,
    env: [...fieldEnv({ [POD_NAME_VARIABLE]: 'metadata.name' }), ...(spec.env ?? [])],
    envFrom: spec.envFrom,
    ports: [{ name: 'http', containerPort: port }],
    resources: role.spec.resources,
    securityContext: restrictedContainer(),
    startupProbe: { httpGet, periodSeconds: 5, failureThreshold: 120 },
    livenessProbe: { httpGet, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6 },
    readinessProbe: { exec: { command: readinessCommand(role.listener) }, periodSeconds: 5, timeoutSeconds: 5 },
    lifecycle: role.name === 'worker' ? { preStop } : undefined,
  };
}
