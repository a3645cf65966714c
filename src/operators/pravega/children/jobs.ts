import {
  type Container,
  findCondition,
  hashOf,
  type Job,
  type PersistentVolumeClaim,
  restrictedContainer,
  restrictedPod,
  type Volume,
} from '../../../kit/index.ts';
import { CLEAN_UP_ZNODES, DRAIN_BOOKIE, JOURNAL_DIRECTORY, literal } from '../config/scripts.ts';
import { jobName, selectorOf, znodeOf } from '../names.ts';
import { findOption, LEDGER_PATH } from '../options.ts';
import type { Role, Topology } from '../topology.ts';

export const CLEANUP = 'zk-cleanup';
export const DRAIN = 'bookie-drain';

/** The uids of the claims that a drain Job's success lets go. */
export const DRAINED_CLAIMS_ANNOTATION = 'pravega.pravega.io/claims';

const UNPRIVILEGED_UID = 1000;

export function cleanupJob(topology: Topology, image: string): Job {
  const { name, spec, controllers } = topology;
  const env = { ZK_URL: spec.zookeeperUri, ZNODE: znodeOf(name), SPARED: sparedZnodes(topology).join('\n') };
  return job(topology, controllers, {
    metadata: { name: jobName(name, CLEANUP) },
    container: { name: CLEANUP, image, ...script(CLEAN_UP_ZNODES, env) },
    // A new Job is the retry, so that each failure shows at once. The deadline also ends a pod that cannot start.
    limits: { backoffLimit: 0, activeDeadlineSeconds: 600 },
  });
}

/** The children of the cluster's znode that belong to bookies which are not ours. */
function sparedZnodes({ name, isAlpha, options, store }: Topology): string[] {
  if (isAlpha) return [];
  const ledgers = findOption({ ...options, ...store.custom?.options }, LEDGER_PATH)?.value ?? '';
  const root = `${znodeOf(name)}/`;
  const [custom] = ledgers.startsWith(root) ? ledgers.slice(root.length).split('/') : [];
  return [...new Set(['bookkeeper', custom ?? 'bookkeeper'])];
}

export interface Departure {
  readonly role: Role;
  readonly version: string;
  readonly ordinal: number;
  readonly journal: PersistentVolumeClaim;
  readonly claims: readonly PersistentVolumeClaim[];
}

export function drainJob(topology: Topology, { role, version, ordinal, journal, claims }: Departure): Job {
  const { name, spec } = topology;
  const uids = claims.map(({ metadata }) => metadata.uid ?? '');
  const env = {
    ZK_URL: spec.zookeeperUri,
    LEDGERS_ZNODE: `${znodeOf(name)}/bookkeeper/ledgers`,
    JOURNAL: JOURNAL_DIRECTORY,
    CLASSPATH: '/opt/bookkeeper/*:/opt/bookkeeper/lib/*:/opt/bookkeeper/conf',
  };
  return job(topology, role, {
    metadata: {
      name: jobName(name, `${DRAIN}-${ordinal}-${hashOf(uids).slice(0, 8)}`),
      annotations: { [DRAINED_CLAIMS_ANNOTATION]: uids.join(',') },
    },
    container: {
      name: DRAIN,
      image: `${role.repository}:${version}`,
      imagePullPolicy: role.pullPolicy,
      ...script(DRAIN_BOOKIE, env),
      volumeMounts: [{ name: 'journal', mountPath: JOURNAL_DIRECTORY, readOnly: true }],
    },
    volumes: [{ name: 'journal', persistentVolumeClaim: { claimName: journal.metadata.name, readOnly: true } }],
    limits: { backoffLimit: 3 },
  });
}

/** The condition that ended a Job in this way, if one has. */
export function ending(job: Job | undefined, type: 'Complete' | 'Failed'): JobCondition | undefined {
  const found = findCondition(job?.status?.conditions, type);
  return found?.status === 'True' ? found : undefined;
}

type JobCondition = NonNullable<NonNullable<Job['status']>['conditions']>[number];

function script(text: string, env: Record<string, string>): Pick<Container, 'command' | 'env'> {
  return {
    command: ['/bin/sh', '-c', text],
    env: Object.entries(env).map(([name, value]) => ({ name, value: literal(value) })),
  };
}

interface Task {
  readonly metadata: Job['metadata'];
  readonly container: Container;
  readonly volumes?: Volume[];
  readonly limits: Pick<NonNullable<Job['spec']>, 'backoffLimit' | 'activeDeadlineSeconds'>;
}

/** Runs where `role` may, and with its service account's pull secrets if it needs its image. */
function job({ name }: Topology, role: Role, { metadata, container, volumes, limits }: Task): Job {
  const labels = selectorOf(name, container.name);
  // A quota may refuse a pod that states no resources.
  const resources = { requests: { cpu: '100m', memory: '256Mi' }, limits: { cpu: '1', memory: '512Mi' } };
  const pod = {
    restartPolicy: 'Never',
    containers: [{ ...container, resources, securityContext: restrictedContainer() }],
    volumes,
    securityContext: restrictedPod({ runAsUser: UNPRIVILEGED_UID }),
    serviceAccountName: container.name === DRAIN ? role.serviceAccountName : undefined,
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    tolerations: role.tolerations,
  };
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { ...metadata, labels },
    spec: { ...limits, template: { metadata: { labels }, spec: pod } },
  };
}
