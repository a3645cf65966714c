import fc from 'fast-check';
import { nodePortsFrom, SAMPLE_OVERRIDES } from '#support/overrides.js';
import { backupHints, clusterHints } from './backup-generation.js';

export default {
  RedisCluster: {
    hints: {
      podOverrides: SAMPLE_OVERRIDES,
      'services.name': ['master', 'slave', 'sentinel', 'salve', 'other'],
      'services.type': ['ClusterIP', 'NodePort', 'LoadBalancer', 'other'],
      nodePort: nodePortsFrom(30_100),
      'nodePorts.tls': nodePortsFrom(30_200),
      ...clusterHints,
      'users.name': fc.constantFrom('shop', 'reports', 'a.b@c'),
      'users.rules': fc.constantFrom('~* +@all', '~shop:* +@read (&news +subscribe)'),
      'redis.config': fc.constantFrom(
        { hz: 20 },
        { appendonly: true, save: '' },
        { 'io-threads': '2', unheard: 'a "b"' },
      ),
      mode: fc.constant('replica'),
      'requests.storage': fc.constantFrom('1Gi', '1536Mi', 2e9),
      'limits.storage': fc.constant('8Gi'),
    },
    // Counts move only as pods become ready, and the rest cannot change or is not in the children once it has.
    pinned: ({ redis, sentinel, ...spec }, earlier) => ({
      ...spec,
      restore: earlier.restore,
      // Left out, it depends on whether the cluster had TLS.
      tls: spec.tls && { ...spec.tls, allowPlaintext: spec.tls.allowPlaintext ?? false },
      redis: {
        ...redis,
        replicas: earlier.redis.replicas,
        storageClassName: earlier.redis.storageClassName,
        requests: { ...redis?.requests, storage: earlier.redis.requests.storage },
        limits: { ...redis?.limits, storage: earlier.redis.limits?.storage },
      },
      sentinel: { ...sentinel, replicas: earlier.sentinel.replicas },
    }),
  },
  RedisBackup: {
    hints: backupHints,
    pinned: ({ deletionPolicy }, earlier) => ({ ...earlier, deletionPolicy }),
  },
};
