// RedisBackups, as a RedisCluster's sync sees them.
import { asNode, compileReader, findCondition, type KubeObject, valueAt } from '../../../kit/index.ts';
import { type BackupStatus, schema } from './schema.ts';

const readStatus = compileReader<BackupStatus>(asNode(schema.status), ['status']);

export interface BackupRecord {
  readonly object: KubeObject;
  readonly name: string;
  readonly status: Partial<BackupStatus>;
  /** Those of its condition Ready. */
  readonly reason: string;
  readonly message: string;
}

export function recordOf(object: KubeObject): BackupRecord {
  const status: Partial<BackupStatus> = readStatus(valueAt(object, ['status'])).value ?? {};
  const { reason = 'Pending', message = 'It has not started' } = findCondition(status.conditions, 'Ready') ?? {};
  return { object, name: object.metadata.name, status, reason, message };
}

export function isFinished({ status: { phase } }: BackupRecord): boolean {
  return phase === 'Completed' || phase === 'Failed';
}
