// What the alerts on a RedisCluster need to know.
import { findCondition, type ParentGauge } from '../../kit/index.ts';
import { backupDueTime } from './backup/schedule.ts';
import type { Input } from './observations.ts';
import type { Status } from './schema.ts';

/** The reasons of Ready under which a master serves. */
const WITH_MASTER = ['Available', 'WritesFailing', 'MasterStopping'];
const WITHOUT_SERVERS = ['Stopped', 'Restoring'];

export function gauges(status: Status, input: Input): ParentGauge[] {
  const { reason = '' } = findCondition(status.conditions, 'Ready') ?? {};
  const answers = [...(input.observed?.nodes ?? input.observed?.servers ?? [])].map(([, answer]) => answer);
  const seconds = (time: string | undefined): number | undefined => (time ? Date.parse(time) / 1000 : undefined);
  return [
    {
      name: 'has_master',
      help: '1 while the cluster, or each of its shards, has a master. Absent while it is stopped or being restored.',
      value: WITHOUT_SERVERS.includes(reason) ? undefined : Number(WITH_MASTER.includes(reason)),
    },
    {
      name: 'servers_failing_saves',
      help: 'The servers whose last save failed.',
      value: input.observed && answers.filter((answer) => 'info' in answer && answer.info.isSaveFailing).length,
    },
    {
      name: 'backup_due_timestamp_seconds',
      help: 'The first scheduled time that no completed backup covers.',
      value: WITHOUT_SERVERS.includes(reason) ? undefined : seconds(backupDueTime(input, status.backup)),
    },
    {
      name: 'certificate_expiry_timestamp_seconds',
      help: 'When the certificate that the pods have loaded expires.',
      value: seconds(status.tls?.notAfter),
    },
  ];
}
