import type { Finding } from '../../../kit/index.ts';
import type { Role, Topology } from '../topology.ts';

export type Rule = (topology: Topology) => Iterable<Finding>;

export function forEachRole(rule: (role: Role, topology: Topology) => Iterable<Finding>): Rule {
  return (topology) => [...rule(topology.coordinator, topology), ...rule(topology.worker, topology)];
}
