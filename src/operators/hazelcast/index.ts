import type { Operator } from '../../kit/index.ts';
import { hazelcast } from './cluster/index.ts';
import { structureOperator } from './structures/index.ts';
import { structureKinds } from './structures/kinds.ts';

/** Hazelcast, ReplicatedMap, MultiMap, Queue, Topic and Map. */
export const hazelcastKinds: readonly Operator[] = [hazelcast, ...structureKinds.map(structureOperator)];
