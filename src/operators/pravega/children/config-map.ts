import type { ConfigMap } from '../../../kit/index.ts';
import { environmentOf } from '../config/environment.ts';
import { componentName } from '../names.ts';
import type { Role, Topology } from '../topology.ts';

export function configMap(topology: Topology, { component, labels }: Role, version: string): ConfigMap {
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: componentName(topology.name, component), labels },
    data: environmentOf(topology, component, version),
  };
}
