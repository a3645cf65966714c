// What `status` adds for a RedisCluster: shards, roles, lag and backups.
import type { Details, Member } from '../admin/operate/details.ts';
import { remedyFor } from '../cluster/admin-api.ts';
import type { AdminConnection } from '../cluster/admin-connection.ts';
import { compareText } from '../kit/base/json.ts';
import type { AnyObject } from '../kit/kube/objects.ts';
import { CLUSTER_LABEL, redisBackups } from '../operators/redis/backup/names.ts';
import { recordOf } from '../operators/redis/backup/records.ts';
import type { Status } from '../operators/redis/schema.ts';

const MAX_BACKUPS = 5;
/** The pod's own scripts know its password, and how to connect with TLS on. */
const REPLICATION = ['sh', '-c', '. /etc/redis/library.sh && ask info replication'];

export interface BackupRow {
  readonly name: string;
  readonly phase: string;
  readonly created?: string;
  readonly keys?: number;
  readonly size?: number;
  readonly message: string;
}

export interface RedisDetails extends Details {
  /** The newest last. */
  readonly backups?: readonly BackupRow[];
  readonly shards?: Status['shards'];
  readonly nextBackup?: string;
  readonly certificateExpiry?: string;
}

export function redisStatusOf(cluster: AnyObject): Partial<Status> {
  return cluster.status ?? {};
}

export async function withRedisDetails(
  details: Details,
  cluster: AnyObject,
  connection: AdminConnection,
): Promise<RedisDetails> {
  const { redis, backup, tls, shards } = redisStatusOf(cluster);
  const servers = redis?.members ?? {};
  const { masters: names = [] } = redis ?? {};
  const masters = details.members.filter(({ name, state }) => names.includes(name) && state === 'Ready');
  const asked = Object.keys(servers).length > names.length ? masters : [];
  const [answers, backups] = await Promise.all([
    Promise.all(asked.map(({ name }) => lagsBehind(name, cluster, connection))),
    backupsOf(cluster, connection),
  ]);
  const lags = new Map(answers.flatMap((answer) => (typeof answer === 'string' ? [] : [...answer])));
  const failure = answers.find((answer) => typeof answer === 'string');
  const completed = (member: Member): Member => {
    const role = servers[member.name]?.role?.replace('slave', 'replica') ?? member.role;
    return { ...member, role, lag: lags.get(member.name) };
  };
  return {
    ...details,
    warnings: [...details.warnings, ...(failure === undefined ? [] : [`The lag is unknown: ${failure}`])],
    members: details.members.map(completed),
    ...{ shards, backups, nextBackup: backup?.nextScheduleTime, certificateExpiry: tls?.notAfter },
  };
}

/** Asks the master itself, which works while Keelhook is down. Text says why there is no answer. */
async function lagsBehind(
  master: string,
  { metadata: { namespace = '' } }: AnyObject,
  { kubectl }: AdminConnection,
): Promise<Map<string, Member['lag']> | string> {
  const result = await kubectl(['exec', `--namespace=${namespace}`, master, '--container=redis', '--', ...REPLICATION]);
  if (result === undefined) return 'it takes kubectl to ask the master';
  const { output, failure } = result;
  if (failure !== undefined) return failure + remedyFor(failure);
  const offset = /^master_repl_offset:(\d+)/m.exec(output)?.[1];
  if (offset === undefined || !/^role:master/m.test(output)) return `${master} does not answer as the master`;
  const replicas = output.matchAll(/^slave\d+:ip=([^.,]+).*state=online,offset=(\d+),lag=(\d+)/gm);
  return new Map(
    [...replicas].map(([, pod = '', reached, seconds]) => [
      pod,
      { bytes: Math.max(0, Number(offset) - Number(reached)), seconds: Number(seconds) },
    ]),
  );
}

async function backupsOf({ metadata }: AnyObject, { api }: AdminConnection): Promise<BackupRow[]> {
  const all = await api.list(redisBackups, metadata.namespace, { [CLUSTER_LABEL]: metadata.name });
  return all
    .map(recordOf)
    .map(({ object, name, message, status: { phase = 'Pending', keys, size } }) => ({
      ...{ name, phase, keys, size, message },
      created: object.metadata.creationTimestamp,
    }))
    .sort((a, b) => compareText(a.created ?? '', b.created ?? ''))
    .slice(-MAX_BACKUPS);
}
