import { presto } from '#dist/operators/presto/index.js';

export { presto };

export function prestoCluster(spec = {}, metadata = {}) {
  return { apiVersion: presto.type.apiVersion, kind: presto.type.kind, metadata: { name: 'p1', ...metadata }, spec };
}

/** A role's block with these files in etc. */
export function etc(files, rest = {}) {
  return { etcConfig: files, ...rest };
}

export function memoryLimit(memory) {
  return { resources: { limits: { memory } } };
}

export function configHash(deployment) {
  return deployment.spec.template.metadata.annotations['prestooperator.k8s.io/config-hash'];
}

export function containerOf(deployment) {
  return deployment.spec.template.spec.containers[0];
}

export function conditionOf(status, type) {
  return status?.conditions?.find((condition) => condition.type === type);
}
