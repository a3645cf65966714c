import type { JsonRecord, Secret } from '../../../../kit/index.ts';
import { writeConfig } from '../../config-file.ts';
import { CONFIG_FILE } from '../../names.ts';
import { memberConfig } from '../config.ts';
import type { Hazelcast } from '../defaults.ts';
import { childMetadata } from './metadata.ts';

export function secret(hazelcast: Hazelcast, structureSections: JsonRecord): Secret {
  const text = writeConfig({ ...memberConfig(hazelcast), ...structureSections });
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: childMetadata(hazelcast),
    data: { [CONFIG_FILE]: Buffer.from(text).toString('base64') },
  };
}
