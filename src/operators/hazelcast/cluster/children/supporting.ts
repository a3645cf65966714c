import {
  child,
  type JsonRecord,
  type KubeObject,
  type Secret,
  secrets,
  type Service,
  services,
} from '../../../../kit/index.ts';
import { writeConfig } from '../../config-file.ts';
import { CONFIG_FILE, labelsOf, NAMED_PORTS } from '../../names.ts';
import { memberConfig } from '../config.ts';
import type { Hazelcast } from '../defaults.ts';

export function childMetadata({ metadata: { name }, spec }: Hazelcast): KubeObject['metadata'] {
  return { name, labels: { ...spec.labels, ...labelsOf(name) }, annotations: spec.annotations };
}

export function secret(hazelcast: Hazelcast, structureSections: JsonRecord): Secret {
  const text = writeConfig({ ...memberConfig(hazelcast), ...structureSections });
  return child(secrets, {
    metadata: childMetadata(hazelcast),
    data: { [CONFIG_FILE]: Buffer.from(text).toString('base64') },
  });
}

export function service(hazelcast: Hazelcast): Service {
  return child(services, {
    metadata: childMetadata(hazelcast),
    spec: {
      clusterIP: 'None',
      // A member is ready only after it has found the others.
      publishNotReadyAddresses: true,
      selector: labelsOf(hazelcast.metadata.name),
      ports: NAMED_PORTS.map(({ name, port }) => ({ name, protocol: 'TCP', port, targetPort: port })),
    },
  });
}
