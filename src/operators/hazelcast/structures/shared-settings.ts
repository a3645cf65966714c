// The settings that several kinds of data structure have in common.
import { type Finding, problem } from '../../../kit/index.ts';
import { type DEFAULTS, MAX_BACKUPS } from './schema.ts';

export const STATISTICS = true;
export const MERGE_POLICY = 'com.hazelcast.spi.merge.PutIfAbsentMergePolicy';
export const MERGE_BATCH = 100;

type Backups = Record<keyof typeof DEFAULTS.backups, number>;

export const mergeEntry = { 'merge-policy': { 'class-name': MERGE_POLICY, 'batch-size': MERGE_BATCH } };

export function sharedEntry({ userCodeNamespace }: { userCodeNamespace?: string }): Record<string, unknown> {
  return { 'statistics-enabled': STATISTICS, 'user-code-namespace': userCodeNamespace };
}

export function backupEntry({ backupCount, asyncBackupCount }: Backups): Record<string, number> {
  return { 'backup-count': backupCount, 'async-backup-count': asyncBackupCount };
}

export function* checkBackups({ backupCount, asyncBackupCount }: Backups): Iterable<Finding> {
  if (backupCount + asyncBackupCount <= MAX_BACKUPS) return;
  yield problem(['spec', 'asyncBackupCount'], `and backupCount must add up to ${MAX_BACKUPS} or less`, 'OutOfRange');
}
