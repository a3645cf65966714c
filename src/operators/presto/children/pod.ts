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
import {
  containerName,
  labelsOf,
  NODE_SECRET_KEYS,
  nodeSecretName,
  POD_NAME_VARIABLE,
  PRE_STOP_FILE,
  PRESTO_UID,
  SHARED_SECRET_VARIABLE,
  SHUTDOWN_USER_VARIABLE,
} from '../names.ts';
import { type Role, shutdownGraceSeconds, type Topology } from '../topology.ts';
import { storageOf } from './storage.ts';

const SECONDS_FOR_TASKS = 300;
/** Presto's own default, for a grace period that only the pod can resolve. */
const ASSUMED_GRACE_SECONDS = 120;

/** The annotations whose change replaces the pods. */
export type Hashes = Readonly<Record<string, string>>;

export function podTemplate(topology: Topology, role: Role, hashes: Hashes): PodTemplate {
  return withPodOverrides(ownPodTemplate(topology, role, hashes), role.spec.podOverrides);
}

export function ownPodTemplate(topology: Topology, role: Role, hashes: Hashes): PodTemplate {
  const { name, spec, distribution } = topology;
  const { volumes, volumeMounts } = storageOf(topology, role);
  const groups = distribution.server ? { runAsGroup: PRESTO_UID, fsGroup: PRESTO_UID } : {};
  const template = {
    metadata: {
      labels: labelsOf(name, role.name),
      annotations: { ...role.spec.annotations, ...hashes },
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

function secretVariables({ name, distribution }: Topology, role: Role): NonNullable<Container['env']> {
  if (distribution.server?.guardsNodes !== true) return [];
  const keys = {
    [SHARED_SECRET_VARIABLE]: NODE_SECRET_KEYS.sharedSecret,
    ...(role.name === 'worker' && { [SHUTDOWN_USER_VARIABLE]: NODE_SECRET_KEYS.shutdownUser }),
  };
  return Object.entries(keys).map(([variable, key]) => ({
    name: variable,
    valueFrom: { secretKeyRef: { name: nodeSecretName(name), key } },
  }));
}

function container(topology: Topology, role: Role): Container {
  const { spec, distribution, clientListener } = topology;
  const hasTls = role.name === 'coordinator' && spec.tls !== undefined;
  const { port, scheme } = role.listener;
  const httpGet = { path: '/v1/info', port, scheme: scheme.toUpperCase() };
  const preStop = { exec: { command: ['/bin/sh', `${distribution.etc}/${PRE_STOP_FILE}`] } };
  return {
    name: containerName(role.name),
    image: spec.image,
    imagePullPolicy: spec.imagePullPolicy ?? distribution.pullPolicy,
    command: distribution.server && [...distribution.server.launcher, `-Dnode.id=$(${POD_NAME_VARIABLE})`],
    env: [
      ...fieldEnv({ [POD_NAME_VARIABLE]: 'metadata.name' }),
      ...secretVariables(topology, role),
      ...(spec.env ?? []),
    ],
    envFrom: spec.envFrom,
    ports: [
      { name: 'http', containerPort: port },
      ...(hasTls ? [{ name: 'https', containerPort: clientListener.port }] : []),
    ],
    resources: role.spec.resources,
    securityContext: restrictedContainer(),
    startupProbe: { httpGet, periodSeconds: 5, failureThreshold: 120 },
    livenessProbe: { httpGet, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6 },
    readinessProbe: {
      exec: { command: readinessCommand(role.listener, distribution) },
      periodSeconds: 5,
      timeoutSeconds: 5,
    },
    lifecycle: role.name === 'worker' ? { preStop } : undefined,
  };
}
