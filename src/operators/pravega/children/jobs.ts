import {
  type Container,
  hashOf,
  type Job,
  jobPlacement,
  type PersistentVolumeClaim,
  taskJob,
  unexpanded,
} from '../../../kit/index.ts';
import { CLEAN_UP_ZNODES, DRAIN_BOOKIE, JOURNAL_DIRECTORY } from '../config/scripts.ts';
import { jobName, selectorOf, znodeOf } from '../names.ts';
import { findOption, LEDGER_PATH } from '../options.ts';
import type { Role, Topology } from '../topology.ts';

export const CLEANUP = 'zk-cleanup';
export const DRAIN = 'bookie-drain';

/** The uids of the PVCs that a drain Job's success lets go. */
export const DRAINED_PVCS_ANNOTATION = 'pravega.pravega.io/claims';

export function cleanupJob(topology: Topology, image: string): Job {
  const { name, spec, controllers } = topology;
  const env = { ZK_URL: spec.zookeeperUri, ZNODE: znodeOf(name), SPARED: sparedZnodes(topology).join('\n') };
  return taskJob({
    metadata: { name: jobName(name, CLEANUP), labels: selectorOf(name, CLEANUP) },
    // The controllers' account may be gone by now, as when their namespace is being deleted.
    pod: { ...jobPlacement(controllers.overrides, controllers), serviceAccountName: undefined },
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

export interface Drain {
  readonly role: Role;
  readonly version: string;
  readonly ordinal: number;
  readonly journal: PersistentVolumeClaim;
  readonly pvcs: readonly PersistentVolumeClaim[];
}

export function drainJob(topology: Topology, { role, version, ordinal, journal, pvcs }: Drain): Job {
  const { name, spec } = topology;
  const uids = pvcs.map(({ metadata }) => metadata.uid ?? '');
  const env = {
    ZK_URL: spec.zookeeperUri,
    LEDGERS_ZNODE: `${znodeOf(name)}/bookkeeper/ledgers`,
    JOURNAL: JOURNAL_DIRECTORY,
    CLASSPATH: '/opt/bookkeeper/*:/opt/bookkeeper/lib/*:/opt/bookkeeper/conf',
  };
  return taskJob({
    metadata: {
      name: jobName(name, `${DRAIN}-${ordinal}-${hashOf(uids).slice(0, 8)}`),
      annotations: { [DRAINED_PVCS_ANNOTATION]: uids.join(',') },
      labels: selectorOf(name, DRAIN),
    },
    container: {
      name: DRAIN,
      image: `${role.repository}:${version}`,
      imagePullPolicy: role.pullPolicy,
      ...script(DRAIN_BOOKIE, env),
      volumeMounts: [{ name: 'journal', mountPath: JOURNAL_DIRECTORY, readOnly: true }],
    },
    pod: {
      volumes: [{ name: 'journal', persistentVolumeClaim: { claimName: journal.metadata.name, readOnly: true } }],
      ...jobPlacement(role.overrides, role),
    },
    limits: { backoffLimit: 3 },
  });
}

function script(text: string, env: Record<string, string>): Pick<Container, 'command' | 'env'> {
  return {
    command: ['/bin/sh', '-c', text],
    env: Object.entries(env).map(([name, value]) => ({ name, value: unexpanded(value) })),
  };
}
