import type { KnownReplica, Monitoring, SentinelInfo } from '../observations.ts';
import { ReplyError, type Send } from './connection.ts';
import { type Fields, fieldsOf, type LegacyPod, numberIn, readEnrolment } from './replies.ts';

export async function readSentinel(send: Send, cluster: string, legacy?: LegacyPod): Promise<SentinelInfo> {
  const passwordInUse = async (): Promise<string | undefined> =>
    fieldsOf(await send('SENTINEL', 'CONFIG', 'GET', 'sentinel-pass')).get('sentinel-pass');
  const enrolment = legacy ? await readEnrolment(send, legacy.passwords, await passwordInUse()) : 'uses';
  try {
    return { monitoring: await readMonitoring(send, cluster), enrolment };
  } catch (error) {
    if (error instanceof ReplyError && error.word === 'NOMASTER') return { monitoring: undefined, enrolment };
    throw error;
  }
}

async function readMonitoring(send: Send, cluster: string): Promise<Monitoring> {
  const master = fieldsOf(await send('SENTINEL', 'MASTER', cluster));
  const listed = await send('SENTINEL', 'REPLICAS', cluster);
  const known = (Array.isArray(listed) ? listed : []).map(fieldsOf);
  const replicas = known.filter((replica) => replica.get('port') === master.get('port'));
  const hasQuorum = await send('SENTINEL', 'CKQUORUM', cluster).then(Boolean, () => false);
  const flags = flagsOf(master);
  const options = ['quorum', 'down-after-milliseconds', 'failover-timeout', 'parallel-syncs'];
  return {
    master: master.get('ip') ?? '',
    epoch: numberIn(master, 'config-epoch'),
    masterRunId: master.get('runid') ?? '',
    silentSeconds: numberIn(master, 'last-ok-ping-reply') / 1000,
    isMasterDown: flags.includes('s_down'),
    isFailingOver: flags.includes('failover_in_progress'),
    hasQuorum,
    options: Object.fromEntries(options.map((name) => [name, numberIn(master, name)])),
    otherSentinels: numberIn(master, 'num-other-sentinels'),
    replicas: replicas.map(knownReplica),
    hasStrays: known.length > replicas.length,
    ...lostSuccessor(master, replicas),
  };
}

const flagsOf = (fields: Fields): string[] => (fields.get('flags') ?? '').split(',');

/** A failover never ends while the server that it promoted is down. That server is then the master, and is gone. */
function lostSuccessor(master: Fields, replicas: readonly Fields[]): Partial<Monitoring> {
  const lost = replicas.find((replica) => ['promoted', 's_down'].every((flag) => flagsOf(replica).includes(flag)));
  if (lost === undefined || master.get('failover-state') !== 'reconf_slaves') return {};
  const { address, runId } = knownReplica(lost);
  return { master: address, masterRunId: runId, silentSeconds: Infinity, isMasterDown: true, isFailingOver: false };
}

function knownReplica(fields: Fields): KnownReplica {
  return {
    address: fields.get('ip') ?? '',
    runId: fields.get('runid') ?? '',
    isUp: fields.get('flags') === 'slave',
    priority: numberIn(fields, 'slave-priority'),
    offset: numberIn(fields, 'slave-repl-offset'),
  };
}
