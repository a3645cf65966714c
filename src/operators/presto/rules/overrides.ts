import { checkPodOverrides, type Finding, listAt, valueAt, warning } from '../../../kit/index.ts';
import { ownPodTemplate, podTemplate } from '../children/pod.ts';
import { CLUSTER_HASH_ANNOTATION, CONFIG_HASH_ANNOTATION } from '../names.ts';
import { forEachRole, type Role, type Rule, type Topology } from '../topology.ts';

export const overrideRules: readonly Rule[] = [forEachRole(podOverrides), unmeasuredSidecars];

function podOverrides(role: Role, topology: Topology): Iterable<Finding> {
  const needs = { memoryField: [...role.path, 'resources'] };
  const path = [...role.path, 'podOverrides'];
  const hashes = { [CONFIG_HASH_ANNOTATION]: 'hash', [CLUSTER_HASH_ANNOTATION]: 'hash' };
  return checkPodOverrides(topology.parent, path, () => ownPodTemplate(topology, role, hashes), needs);
}

/** An autoscaler measures a pod against the requests of all of its containers. */
function* unmeasuredSidecars(topology: Topology): Iterable<Finding> {
  const { spec, worker } = topology;
  if (spec.autoscaling === undefined || worker.spec.podOverrides === undefined) return;
  const { containers = [], initContainers = [] } = podTemplate(topology, worker, {}).spec ?? {};
  const sidecars = [...containers.slice(1), ...initContainers.filter(({ restartPolicy }) => restartPolicy)];
  const unmeasured = new Set<unknown>(
    sidecars.filter(({ resources }) => !(resources?.requests?.cpu ?? resources?.limits?.cpu)).map(({ name }) => name),
  );
  for (const list of ['containers', 'initContainers']) {
    const path = [...worker.path, 'podOverrides', 'spec', list];
    for (const [index, container] of listAt(topology.parent, path).entries()) {
      if (!unmeasured.has(valueAt(container, ['name']))) continue;
      yield warning([...path, index], 'needs a CPU request, or spec.autoscaling cannot measure the pod', 'NoEffect');
    }
  }
}
