import {
  child,
  compareText,
  type ConfigMap,
  configMaps,
  sortedKeys,
  type Volume,
  type VolumeMount,
} from '../../../kit/index.ts';
import { ACCESS_CONTROL_FILE, featurePath } from '../config/features.ts';
import type { Files } from '../config/files.ts';
import { parseProperties } from '../config/properties.ts';
import { passwdFile, preStopScript } from '../config/scripts.ts';
import type { Server } from '../distributions/distribution.ts';
import {
  catalogMapName,
  clusterLabels,
  configKey,
  configMapName,
  coresitePath,
  PASSWD_KEY,
  PASSWD_PATH,
  PRE_STOP_FILE,
  PRESTO_UID,
} from '../names.ts';
import { dataDirectory, type Role, type Topology } from '../topology.ts';

interface Storage {
  readonly volumes: Volume[];
  readonly volumeMounts: VolumeMount[];
}

export function storageOf(topology: Topology, role: Role): Storage {
  const {
    name,
    spec,
    distribution: { server },
  } = topology;
  const { volumes, volumeMounts } = server ? wholeDirectories(topology, role, server) : singleFiles(topology, role);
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

function needsPasswd({ uid = PRESTO_UID }: Role, server: Server | undefined): boolean {
  return server !== undefined && server.account !== uid;
}

/** One mount a file, so that the image's other files stay visible. */
function singleFiles({ name, spec, distribution: { etc } }: Topology, role: Role): Storage {
  return {
    volumes: [{ name: 'config', configMap: { name: configMapName(name) } }],
    volumeMounts: [
      ...etcItems(role).map(({ key, path }) => fileMount('config', key, `${etc}/${path}`)),
      ...sortedKeys(spec.catalogConfig).map((file) => fileMount('catalog', file, `${etc}/catalog/${file}`)),
    ],
  };
}

/** Hides the demonstration configuration and catalogs that the official image ships. */
function wholeDirectories(topology: Topology, role: Role, server: Server): Storage {
  const { etc } = topology.distribution;
  const name = configMapName(topology.name);
  // A volume of its own, or it would also appear in etc, where the user may have a file of that name.
  const passwd = needsPasswd(role, server)
    ? [{ name: 'passwd', configMap: { name, items: [{ key: passwdKey(role), path: PASSWD_KEY }] } }]
    : [];
  const added = role.features.flatMap(({ volume }) => volume ?? []);
  return {
    volumes: [
      { name: 'config', configMap: { name, items: etcItems(role) } },
      catalogDirectory(topology),
      ...passwd,
      { name: 'data', emptyDir: {} },
      ...added,
    ],
    volumeMounts: [
      { name: 'config', mountPath: etc },
      { name: 'catalog-dir', mountPath: `${etc}/catalog` },
      ...passwd.map((volume) => fileMount(volume.name, PASSWD_KEY, PASSWD_PATH)),
      { name: 'data', mountPath: dataDirectory(role, server) },
      ...added.map((volume) => ({ name: volume.name, mountPath: featurePath(volume.name) })),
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
function roleData({ distribution }: Topology, role: Role): Record<string, string> {
  return {
    ...Object.fromEntries(Object.entries(role.files).map(([file, text]) => [configKey(role.name, file), text])),
    ...(role.name === 'worker' && { [PRE_STOP_FILE]: preStopScript(role.listener, distribution) }),
    ...(needsPasswd(role, distribution.server) && { [passwdKey(role)]: passwdFile(role.uid) }),
  };
}

/** Those of them that the server reads only when it starts. */
export function startData(topology: Topology, role: Role): Record<string, string> {
  const reread = [...role.features.flatMap((feature) => feature.reread ?? []), ...rereadFiles(topology, role)];
  const keys = new Set(reread.map((file) => configKey(role.name, file)));
  return Object.fromEntries(Object.entries(roleData(topology, role)).filter(([key]) => !keys.has(key)));
}

/** The user's own password file, group file, and rules with a refresh period. */
function rereadFiles({ distribution: { etc, server } }: Topology, { files }: Role): string[] {
  if (server?.rereadsEtc !== true) return [];
  const control = parseProperties(files[ACCESS_CONTROL_FILE]);
  const paths = [
    parseProperties(files['password-authenticator.properties']).get('file.password-file'),
    parseProperties(files['group-provider.properties']).get('file.group-file'),
    control.has('security.refresh-period') ? control.get('security.config-file') : undefined,
  ];
  // The server runs in its data directory, where etc is a link.
  return sortedKeys(files).filter((file) => paths.includes(`${etc}/${file}`) || paths.includes(`etc/${file}`));
}

export function etcConfigMap(topology: Topology): ConfigMap {
  const { name, coordinator, worker } = topology;
  return configMap(configMapName(name), name, [roleData(topology, coordinator), roleData(topology, worker)]);
}

export function catalogConfigMap({ name, spec }: Topology): ConfigMap {
  return configMap(catalogMapName(name), name, [spec.catalogConfig, spec.coresite]);
}
