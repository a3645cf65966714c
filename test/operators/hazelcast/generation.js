import fc from 'fast-check';
import { nodePortsFrom, SAMPLE_OVERRIDES } from '#support/overrides.js';

const share = fc.constantFrom('10', 62.5, '80.0', '100');
const backups = { backupCount: fc.nat(4), asyncBackupCount: fc.nat(4) };

export default {
  Hazelcast: {
    pinned: { clusterSize: 2, highAvailabilityMode: '', env: [{ name: 'A', value: 'b' }] },
    hints: {
      podOverrides: SAMPLE_OVERRIDES,
      nodePort: nodePortsFrom(30_100),
      repository: fc.constantFrom('hazelcast/hazelcast', 'mirror.example.com:5000/hazelcast'),
      version: fc.constantFrom('5.1', '5.4.0', '5.5.0-slim', 'latest'),
      licenseKeySecretName: fc.constantFrom('', 'license'),
      licenseKeySecret: fc.constantFrom('', 'old-license'),
      initialRAMPercentage: share,
      minRAMPercentage: share,
      maxRAMPercentage: share,
      args: fc.subarray(['-Xss1m', '-Dnote=$(HOME)', '-verbose:gc']),
    },
  },
  MultiMap: { hints: backups },
  Queue: { hints: backups },
  Map: {
    hints: {
      ...backups,
      attributes: fc.subarray(['age', 'address.city', '__key'], { minLength: 1, maxLength: 2 }),
      maxSize: fc.constantFrom(0, 50, 1000),
    },
  },
};
