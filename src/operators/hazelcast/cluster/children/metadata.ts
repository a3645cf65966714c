import type { KubeObject } from '../../../../kit/index.ts';
import { labelsOf } from '../../names.ts';
import type { Hazelcast } from '../defaults.ts';

export function childMetadata({ metadata: { name }, spec }: Hazelcast): KubeObject['metadata'] {
  return { name, labels: { ...spec.labels, ...labelsOf(name) }, annotations: spec.annotations };
}
