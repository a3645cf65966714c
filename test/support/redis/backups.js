// RedisBackups, their Jobs and their clusters as plain objects.
import { redisBackup } from '#dist/operators/redis/backup/index.js';
import { NOW, stored } from '../offline.js';
import { podName, redisCluster, secondsAgo } from './index.js';

export { redisBackup };

export const BUCKET = { bucket: 'dumps', endpoint: 'https://s3.example.com', credentialsSecret: 's3-login' };

export function backupOf(spec = {}, metadata = {}) {
  const { apiVersion, kind } = redisBackup.type;
  return { apiVersion, kind, metadata: { name: 'nightly', ...metadata }, spec: { cluster: 'demo', ...spec } };
}

/** A cluster whose first server is its healthy master, and a pod from `template` for each server. */
export function runningCluster(spec, template, status = {}) {
  const names = Array.from({ length: spec.redis?.replicas ?? 1 }, (_, ordinal) => podName(ordinal));
  const members = names.map((name) => [name, { name, health: true, lastTransitionTime: secondsAgo(99) }]);
  const redis = { masters: [names[0]], members: Object.fromEntries(members) };
  const pods = names.map((name) =>
    stored({ apiVersion: 'v1', kind: 'Pod', ...template, metadata: { ...template.metadata, name } }),
  );
  return [stored({ ...redisCluster(spec), status: { redis, ...status } }, { uid: 'cluster-1' }), ...pods];
}

/** The Job once it has ended, and its pod. `exits` has the `state.terminated` of each container that ran, by name. */
export function endedJob(job, exits, time = NOW) {
  const isComplete = Object.values(exits).every(({ exitCode }) => exitCode === 0);
  const conditions = [
    { type: isComplete ? 'Complete' : 'Failed', status: 'True', lastTransitionTime: time.toISOString() },
  ];
  const containerStatuses = Object.entries(exits).map(([name, terminated]) => ({ name, state: { terminated } }));
  const [owner, pod] = jobWithPod(job, { phase: isComplete ? 'Succeeded' : 'Failed', containerStatuses });
  return [{ ...owner, status: { conditions } }, pod];
}

export function jobWithPod(job, status) {
  const { name } = job.metadata;
  const uid = `uid-${name}`;
  const { metadata, spec } = job.spec.template;
  const ownerReferences = [{ apiVersion: 'batch/v1', kind: 'Job', name, uid, controller: true }];
  const pod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...metadata, name: `${name}-x`, ownerReferences },
    spec,
    status,
  };
  return [stored(job, { uid }), stored(pod)];
}
