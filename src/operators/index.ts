import type { Operator } from '../kit/index.ts';
import { presto } from './presto/index.ts';
import { redis } from './redis/index.ts';
import { risingWaveScaleView } from './risingwave/index.ts';

/** Every kind that Keelhook serves. */
export const operators: readonly Operator[] = [presto, redis, risingWaveScaleView];
