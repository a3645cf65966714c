// The RedisCluster that a RedisBackup is of, as that backup's sync sees it.
import {
  asNode,
  compileReader,
  hashOf,
  isTerminating,
  type KubeObject,
  listAt,
  type ObjectSet,
  type Pod,
  pods,
  textAt,
  valueAt,
} from '../../../kit/index.ts';
import { labelsOf, peerServiceName } from '../names.ts';
import { schema, type Status } from '../schema.ts';
import { type JobClient, jobClient } from '../shared/client.ts';
import { redisContainerOf } from './jobs.ts';
import { redisClusters } from './names.ts';
import { backupField, type BackupOptions } from './schema.ts';

/** A master, and the servers that may replicate from it. */
export interface Shard {
  readonly master: Pod;
  readonly addresses: readonly string[];
}

export interface Source {
  readonly uid: string;
  /** `undefined` if they break the schema. */
  readonly options: BackupOptions | undefined;
  readonly client: JobClient;
  /** Any one of its servers. */
  readonly server: Pod | undefined;
  /** Empty unless every shard has a healthy master. */
  readonly shards: readonly Shard[];
  /** Changes whenever a slot does. `undefined` while slots are moving, and empty in replica mode. */
  readonly layout: string | undefined;
}

const readOptions = compileReader<BackupOptions>(asNode(backupField), ['spec', 'backup']);
const readServers = compileReader<Status['redis']>(asNode(schema.status.properties.redis), ['status', 'redis']);

export function sourceOf(name: string, related: ObjectSet): Source | undefined {
  const cluster = related.get(redisClusters, name);
  if (cluster === undefined) return undefined;
  const { uid = '', namespace = '' } = cluster.metadata;
  const options = readOptions(valueAt(cluster, ['spec', 'backup']) ?? {});
  const { masters = [], members = {} } = readServers(valueAt(cluster, ['status', 'redis']) ?? {}).value ?? {};
  const serving = valueAt(cluster, ['status', 'tls', 'serving']) === true;
  const servers = related.list(pods).filter((pod) => isServer(pod, name));
  const shards = masters
    .flatMap((master) => servers.filter((pod) => pod.metadata.name === master))
    .filter((pod) => members[pod.metadata.name]?.health && !isTerminating(pod))
    .map((master) => ({
      master,
      addresses: servers
        .filter((pod) => canStandIn(pod, master))
        .map(({ metadata }) => `${metadata.name}.${peerServiceName(name, 'redis')}.${namespace}.svc`),
    }));
  return {
    uid,
    options: options.problems.length === 0 ? options.value : undefined,
    client: jobClient({ metadata: { name }, status: { tls: { serving } } }, 'admin'),
    server: servers[0],
    shards: shards.length === masters.length ? shards : [],
    layout: layoutOf(cluster),
  };
}

function layoutOf(cluster: KubeObject): string | undefined {
  if (valueAt(cluster, ['status', 'move']) !== undefined) return undefined;
  const slots = listAt(cluster, ['status', 'shards']).flatMap((shard) => textAt(shard, 'slots') || []);
  return slots.length === 0 ? '' : hashOf(slots).slice(0, 12);
}

function isServer({ metadata: { labels = {} } }: Pod, cluster: string): boolean {
  const wanted = labelsOf(cluster, 'redis');
  return ['app.kubernetes.io/name', 'app.kubernetes.io/component'].every((key) => labels[key] === wanted[key]);
}

/** Each shard is one StatefulSet. In an upgrade, the master's image may be unable to load what a replica writes. */
function canStandIn(pod: Pod, master: Pod): boolean {
  const [set, masterSet] = [pod, master].map(({ metadata }) => metadata.name.replace(/\d+$/, ''));
  return set === masterSet && redisContainerOf(pod.spec)?.image === redisContainerOf(master.spec)?.image;
}
