import fc from 'fast-check';

const s3 = fc.constantFrom(
  { bucket: 'dumps', endpoint: 'https://s3.example.com', credentialsSecret: 'login' },
  { bucket: 'dumps', prefix: 'a/b', region: 'eu-west-1', credentialsSecret: 'login' },
  { bucket: 'old', endpoint: 'https://minio:9000', caSecret: { name: 'ca', key: 'ca.crt' }, credentialsSecret: 'keys' },
);

export const backupHints = { 'spec.s3': s3 };

const schedule = fc.constantFrom('0 3 * * *', '@hourly', '*/5 * * * 1-5');
const path = fc.constantFrom('default/demo/nightly-1', 'dump.rdb', 'old/dump.rdb');
const origin = fc.oneof(
  fc.record({ backup: fc.constant('nightly') }),
  fc.record({ s3, path }),
  fc.record({ claimName: fc.constant('dumps'), path }),
);

export const clusterHints = {
  'spec.backup': fc.record({ schedule, keep: fc.integer({ min: 1, max: 9 }), s3 }, { requiredKeys: ['s3'] }),
  'backup.schedule': schedule,
  'backup.timeZone': fc.constantFrom('UTC', 'Europe/Paris', 'Asia/Tokyo'),
  'backup.s3': s3,
  // Seldom, as a cluster that is being restored has no StatefulSet to check.
  'spec.restore': fc.oneof({ arbitrary: fc.constant(undefined), weight: 7 }, origin),
  'restore.s3': s3,
  'restore.path': path,
};
