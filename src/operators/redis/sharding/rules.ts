// Admission in cluster mode.
import { type Finding, problem, warning } from '../../../kit/index.ts';
import { serviceRole } from '../children/services.ts';
import { directiveOf } from '../config/user-config.ts';
import type { RedisCluster, Spec } from '../defaults.ts';
import { wantedDirectives } from '../shared/directives.ts';
import { SET_AT_START, SHARD_FIXED_LINES } from './config.ts';
import { MIN_SHARDS, shapeOf } from './names.ts';
import { countOf, countsIn, initialSlots, SLOT_COUNT, slotsToMove } from './slots.ts';

const REPLICAS = ['spec', 'redis', 'replicas'];

export function* checkSharding(spec: Spec, old: RedisCluster | undefined): Iterable<Finding> {
  const { replicas, replicationFactor = 0, stopWritesWhenIsolated } = spec.redis;
  const { shards, servers } = shapeOf(spec);
  if (replicas > 0 && (replicas % servers !== 0 || shards < MIN_SHARDS)) {
    const rule = `a multiple of ${servers} from ${MIN_SHARDS * servers}, for at least ${MIN_SHARDS} shards`;
    yield problem(REPLICAS, `must be 0, or ${rule} of replicationFactor + 1 servers each`, 'Inconsistent');
  } else if (old?.spec.mode === 'cluster') yield* resharding(spec, old);
  if (replicationFactor === 0) {
    const message = "is 0, so a shard is down whenever its one pod is, and loses its data with that pod's volume";
    yield warning(['spec', 'redis', 'replicationFactor'], message, 'AvailabilityRisk');
  }
  if (stopWritesWhenIsolated !== undefined) {
    const message = 'has no effect in cluster mode, where an isolated master stops after cluster-node-timeout';
    yield warning(['spec', 'redis', 'stopWritesWhenIsolated'], message, 'NoEffect');
  }
  yield* directives(spec);
  yield* services(spec);
}

function* resharding(spec: Spec, { spec: before, status }: RedisCluster): Iterable<Finding> {
  const [from, to] = [shapeOf(before).shards, shapeOf(spec).shards];
  if (to === 0 || to === from) return;
  const recorded = status?.shards ?? [];
  const counts = recorded.some(({ slotCount }) => slotCount > 0)
    ? countsIn(recorded)
    : Array.from({ length: from }, (_, shard) => countOf(initialSlots(shard, from)));
  const moved = slotsToMove(counts, to);
  const change = `${counts.filter(Boolean).length} shards to ${to}`;
  if (moved > 0)
    yield warning(REPLICAS, `goes from ${change}, which moves ${moved} of the ${SLOT_COUNT} slots`, 'Advice');
}

function* directives(spec: Spec): Iterable<Finding> {
  for (const [name, value] of wantedDirectives(spec)) {
    const fixed = SHARD_FIXED_LINES.find((line) => directiveOf(line) === name);
    const path = ['spec', 'redis', 'config', name];
    if (SET_AT_START.test(name)) yield problem(path, 'cannot be set in cluster mode: Keelhook sets it', 'Reserved');
    else if (fixed !== undefined && fixed !== `${name} ${value}`)
      yield problem(path, `cannot be changed in cluster mode, which needs ${fixed}`, 'Reserved');
  }
}

function* services({ services = [] }: Spec): Iterable<Finding> {
  for (const [index, { name, type }] of services.entries()) {
    const at = ['spec', 'services', index];
    if (serviceRole(name) === 'slave')
      yield warning(
        [...at, 'name'],
        'has no effect in cluster mode, where clients find replicas by themselves',
        'NoEffect',
      );
    else if (serviceRole(name) === 'master' && (type === 'NodePort' || type === 'LoadBalancer'))
      yield warning([...at, 'type'], 'serves only first connections: a cluster client must also reach each pod');
  }
}
