import type { Operator } from '../kit/index.ts';
import { hazelcastKinds } from './hazelcast/index.ts';
import { pravega } from './pravega/index.ts';
import { presto } from './presto/index.ts';
import { redisBackup } from './redis/backup/index.ts';
import { redis } from './redis/index.ts';
import { risingWaveScaleView } from './risingwave/index.ts';

/** Every kind that Keelhook serves. */
export const operators: readonly Operator[] = [
  presto,
  pravega,
  redis,
  redisBackup,
  ...hazelcastKinds,
  risingWaveScaleView,
];
