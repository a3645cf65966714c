import { child, compareText, type ConfigMap, configMaps } from '../../../kit/index.ts';
import type { Files } from '../config/files.ts';
import { PASSWD, preStopScript } from '../config/scripts.ts';
import { catalogMapName, clusterLabels, configKey, configMapName, PASSWD_KEY, PRE_STOP_FILE } from '../names.ts';
import type { Role, Topology } from '../topology.ts';

function configMap(name: string, cluster: string, sources: readonly (Files | undefined)[]): ConfigMap {
  const entries = sources.flatMap((files = {}) => Object.entries(files)).sort(([a], [b]) => compareText(a, b));
  return child(configMaps, {
    metadata: { name, labels: clusterLabels(cluster) },
    data: Object.fromEntries(entries),
  });
}

/** The keys of the configuration ConfigMap that one role's pods mount. */
export function roleData({ layout }: Topology, role: Role): Record<string, string> {
  return {
    ...Object.fromEntries(Object.entries(role.files).map(([file, text]) => [configKey(role.name, file), text])),
    ...(role.name === 'worker' && { [PRE_STOP_FILE]: preStopScript(role.listener) }),
    ...(layout === 'prestodb' && { [PASSWD_KEY]: PASSWD }),
  };
}

export function etcConfigMap(topology: Topology): ConfigMap {
  const { name, coordinator, worker } = topology;
  return configMap(configMapName(name), name, [roleData(topology, coordinator), roleData(topology, worker)]);
}

export function catalogConfigMap({ name, spec }: Topology): ConfigMap {
  return configMap(catalogMapName(name), name, [spec.catalogConfig, spec.coresite]);
}
