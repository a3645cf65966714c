import {
  child,
  compareText,
  type ConfigMap,
  configMaps,
  sortedKeys,
  type Volume,
  type VolumeMount,
} from '../../../kit/index.ts';
import type { Files } from '../config/files.ts';
import { passwdFile, preStopScript } from '../config/scripts.ts';
import { coresitePath, ETC_DIRECTORY, PASSWD_PATH, PRESTO_UID } from '../layout.ts';
import { catalogMapName, clusterLabels, configKey, configMapName, PASSWD_KEY, PRE_STOP_FILE } from '../names.ts';
import { dataDirectory, type Role, type Topology } from '../topology.ts';

interface Storage {
  readonly volumes: Volume[];
  readonly volumeMounts: VolumeMount[];
}

export function storageOf(topology: Topology, role: Role): Storage {
  const { name, spec, layout } = topology;
  const { volumes, volumeMounts } =
    layout === 'prestodb' ? wholeDirectories(topology, role) : singleFiles(topology, role);
  const coresite = sortedKeys(spec.coresite).map((file) => fileMount('catalog', file, coresitePath(file)));
  return {
    volumes: [...volumes, { name: 'catalog', configMap: { name: catalogMapName(name) } }],
    volumeMounts: [...volumeMounts, ...coresite],
  };
}

function fileMount(volume: string, subPath: string, mountPath: string): VolumeMount {
  return { name: volume, mountPath, subPath };
}

function etcItems(role: Role): { key: string; path: string }[] {
  const files = sortedKeys(role.files).map((path) => ({ key: configKey(role.name, path), path }));
  return role.name === 'worker' ? [...files, { key: PRE_STOP_FILE, path: PRE_STOP_FILE }] : files;
}

/** The roles share the file, unless their overrides give them different uids. */
function passwdKey({ uid = PRESTO_UID }: Role): string {
  return uid === PRESTO_UID ? PASSWD_KEY : `${PASSWD_KEY}-${uid}`;
}

/** One mount a file, so that the image's other files stay visible. */
function singleFiles({ name, spec }: Topology, role: Role): Storage {
  const etc = ETC_DIRECTORY.legacy;
  return {
    volumes: [{ name: 'config', configMap: { name: configMapName(name) } }],
    volumeMounts: [
      ...etcItems(role).map(({ key, path }) => fileMount('config', key, `${etc}/${path}`)),
      ...sortedKeys(spec.catalogConfig).map((file) => fileMount('catalog', file, `${etc}/catalog/${file}`)),
    ],
  };
}

/** Hides the demonstration configuration and catalogs that the official image ships. */
function wholeDirectories(topology: Topology, role: Role): Storage {
  const etc = ETC_DIRECTORY.prestodb;
  const name = configMapName(topology.name);
  return {
    volumes: [
      { name: 'config', configMap: { name, items: etcItems(role) } },
      catalogDirectory(topology),
      // A volume of its own, or it would also appear in etc, where the user may have a file of that name.
      { name: 'passwd', configMap: { name, items: [{ key: passwdKey(role), path: PASSWD_KEY }] } },
      { name: 'data', emptyDir: {} },
    ],
    volumeMounts: [
      { name: 'config', mountPath: etc },
      { name: 'catalog-dir', mountPath: `${etc}/catalog` },
      fileMount('passwd', PASSWD_KEY, PASSWD_PATH),
      { name: 'data', mountPath: dataDirectory(role) },
    ],
  };
}

function catalogDirectory({ name, spec }: Topology): Volume {
  const items = sortedKeys(spec.catalogConfig).map((key) => ({ key, path: key }));
  const sources = [
    // With no items, the source would project every key, those of coresite included.
    ...(items.length > 0 ? [{ configMap: { name: catalogMapName(name), items } }] : []),
    ...(spec.catalogSecrets ?? []).map((secret) => ({ secret: { name: secret } })),
  ];
  return sources.length > 0 ? { name: 'catalog-dir', projected: { sources } } : { name: 'catalog-dir', emptyDir: {} };
}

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
    ...(layout === 'prestodb' && { [passwdKey(role)]: passwdFile(role.uid) }),
  };
}

export function etcConfigMap(topology: Topology): ConfigMap {
  const { name, coordinator, worker } = topology;
  return configMap(configMapName(name), name, [roleData(topology, coordinator), roleData(topology, worker)]);
}

export function catalogConfigMap({ name, spec }: Topology): ConfigMap {
  return configMap(catalogMapName(name), name, [spec.catalogConfig, spec.coresite]);
}
