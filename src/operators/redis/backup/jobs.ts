// The three Jobs. A container has the password of the servers or the keys of the bucket, and never both.
import {
  child,
  type Container,
  type Env,
  type Job,
  jobs,
  listAt,
  type Metadata,
  type PodTemplate,
  restrictedContainer,
  restrictedPod,
  textAt,
  type Volume,
  type VolumeMount,
  withPodOverrides,
} from '../../../kit/index.ts';
import { REDIS_UID } from '../children/pod.ts';
import { configMapName } from '../names.ts';
import type { JobClient } from '../shared/client.ts';
import { dumpName } from './names.ts';
import { DEFAULTS, type JobOptions } from './schema.ts';
import {
  CHECK_SCRIPT,
  DOWNLOAD_SCRIPT,
  dumpScript,
  PLACE_SCRIPT,
  REMOVE_SCRIPT,
  TRY_AGAIN,
  UPLOAD_SCRIPT,
  WORK,
} from './scripts.ts';
import { accessTo, type Location, variables } from './storage.ts';

type PodSpec = NonNullable<PodTemplate['spec']>;

interface Task {
  /** Its labels also go on the pod. */
  readonly metadata: Metadata;
  readonly location: Location;
  readonly options: JobOptions;
  /** A server's pod. The Job runs as the same user, on the same nodes, and loads dumps with the same image. */
  readonly server: PodSpec | undefined;
  readonly timeoutSeconds?: number;
}

interface ShardTask extends Task {
  readonly cluster: string;
  readonly shard: number;
  readonly shards: number;
}

const CONFIG_MOUNT = { name: 'config', mountPath: '/etc/redis', readOnly: true };
const configVolume = (cluster: string): Volume => ({ name: 'config', configMap: { name: configMapName(cluster) } });

/** `addresses` are those of the servers that it may take the dump from, the master included. */
export function dumpJob(task: ShardTask, addresses: readonly string[], client: JobClient): Job {
  const { cluster, shard, shards, location } = task;
  const storage = accessTo(location, false);
  const sources = [
    ...variables({
      SERVERS: addresses.join(' '),
      SHARDS: shards,
      PORT: client.port,
      LOGIN: client.cliArguments.join(' '),
    }),
    { name: 'REDISCLI_AUTH', valueFrom: { secretKeyRef: client.password } },
  ];
  const target = [...storage.env, ...variables({ NAME: dumpName(shard) })];
  return jobOf(task, {
    initContainers: [
      {
        ...serverContainer(task, step('dump', dumpScript(shards > 1), sources, client.volumeMounts)),
        resources: SMALL,
      },
      serverContainer(task, step('load', CHECK_SCRIPT, [], [CONFIG_MOUNT])),
    ],
    containers: [toolContainer(task, step('rclone', UPLOAD_SCRIPT, target, storage.mounts))],
    volumes: [configVolume(cluster), ...client.volumes, ...storage.volumes],
  });
}

export function removalJob(task: Task): Job {
  const { env, mounts, volumes } = accessTo(task.location, false);
  return jobOf(task, { containers: [toolContainer(task, step('rclone', REMOVE_SCRIPT, env, mounts))], volumes });
}

interface Target {
  readonly claimName: string;
  readonly clusterUid: string;
  readonly sha256: string | undefined;
}

export function restoreJob(task: ShardTask, { claimName, clusterUid, sha256 }: Target): Job {
  const { cluster, shard, shards, location, server } = task;
  const storage = accessTo(location, true);
  const data = { name: 'data', mountPath: '/data' };
  const owner = variables({ CLUSTER_UID: clusterUid });
  const source = [...storage.env, ...owner, ...variables({ NAME: dumpName(shard), SHARDS: shards, SHA256: sha256 })];
  return jobOf(task, {
    initContainers: [toolContainer(task, step('rclone', DOWNLOAD_SCRIPT, source, [data, ...storage.mounts]))],
    containers: [serverContainer(task, step('load', PLACE_SCRIPT, owner, [data, CONFIG_MOUNT]))],
    volumes: [configVolume(cluster), { name: 'data', persistentVolumeClaim: { claimName } }, ...storage.volumes],
    // The volume may be made where this pod runs, and the server must be able to follow.
    affinity: server?.affinity,
  });
}

function step(name: string, script: string, env: Env, mounts: readonly VolumeMount[]): Container {
  return {
    name,
    command: ['/bin/sh', '-c', script],
    env,
    volumeMounts: [{ name: 'work', mountPath: WORK }, ...mounts],
  };
}

/** A quota may refuse a pod that states no resources. */
export const SMALL = { requests: { cpu: '100m', memory: '128Mi' }, limits: { cpu: '1', memory: '512Mi' } };

export function redisContainerOf(pod: PodSpec | undefined): Container | undefined {
  return pod?.containers.find(({ name }) => name === 'redis');
}

function serverContainer({ server }: Task, own: Container): Container {
  const { image, imagePullPolicy, resources, securityContext } = redisContainerOf(server) ?? {};
  return { ...own, image, imagePullPolicy, resources, securityContext };
}

function toolContainer({ options, server }: Task, own: Container): Container {
  const securityContext = server === undefined ? restrictedContainer() : redisContainerOf(server)?.securityContext;
  return { ...own, image: options.image ?? DEFAULTS.image, resources: SMALL, securityContext };
}

export const DEFAULT_POD: Partial<PodSpec> = {
  securityContext: restrictedPod({ runAsUser: REDIS_UID, runAsGroup: REDIS_UID, fsGroup: REDIS_UID }),
};

/** A volume `work` in the overrides takes the place of ours, as a node's disk may be too small for a dump. */
function workVolumes({ podOverrides }: JobOptions): Volume[] {
  const isGiven = listAt(podOverrides, ['spec', 'volumes']).some((volume) => textAt(volume, 'name') === 'work');
  return isGiven ? [] : [{ name: 'work', emptyDir: {} }];
}

/** One block of overrides serves a backup's Job and its removal's, which lacks the init containers that it may amend. */
export function withOverrides(job: Job, { podOverrides }: JobOptions): Job {
  if (job.spec === undefined || podOverrides === undefined) return job;
  const { metadata, spec } = withPodOverrides(job.spec.template, podOverrides);
  const initContainers = spec?.initContainers?.filter(({ image }) => image !== undefined);
  return { ...job, spec: { ...job.spec, template: { metadata, spec: spec && { ...spec, initContainers } } } };
}

/** For a Job that runs as the same user as this pod, and on the same nodes. */
export function jobPodLike(like: Partial<PodSpec>): Partial<PodSpec> {
  const { securityContext, serviceAccountName, imagePullSecrets, runtimeClassName } = like;
  const { schedulerName, nodeSelector, tolerations, affinity: { nodeAffinity } = {} } = like;
  return {
    ...{ securityContext, serviceAccountName, imagePullSecrets, runtimeClassName },
    ...{ schedulerName, nodeSelector, tolerations, affinity: nodeAffinity && { nodeAffinity } },
    restartPolicy: 'Never',
    automountServiceAccountToken: false,
    enableServiceLinks: false,
  };
}

function jobOf({ metadata, options, server, timeoutSeconds }: Task, own: PodSpec): Job {
  const spec = {
    ...jobPodLike(server ?? DEFAULT_POD),
    ...own,
    volumes: [...workVolumes(options), ...(own.volumes ?? [])],
  };
  const rules = [
    { action: 'Count', onPodConditions: [{ type: 'DisruptionTarget', status: 'True' }] },
    { action: 'FailJob', onExitCodes: { operator: 'NotIn', values: [TRY_AGAIN] } },
  ];
  return child(jobs, {
    metadata,
    spec: {
      backoffLimit: 3,
      podFailurePolicy: { rules },
      activeDeadlineSeconds: timeoutSeconds,
      template: { metadata: { labels: metadata.labels }, spec },
    },
  });
}
