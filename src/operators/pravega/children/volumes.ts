import type { Path, Volume, VolumeMount } from '../../../kit/index.ts';
import { STORE_DIRECTORY } from '../config/environment.ts';
import { HEAP_DUMP_DIRECTORY } from '../config/jvm.ts';
import { JOURNAL_DIRECTORY } from '../config/scripts.ts';
import { firstGiven } from '../defaults.ts';
import { DEFAULTS } from '../fields/schema.ts';
import { BOOKIE, CACHE_PVC, type Component, CONTROLLER } from '../names.ts';
import type { Options } from '../options.ts';
import type { Topology } from '../topology.ts';

export const PLUGIN_VOLUME = 'authplugin';

/** One mount of the main container. */
export interface Attachment {
  readonly mount: VolumeMount;
  /** None where a PVC template provides the volume. */
  readonly source?: Omit<Volume, 'name'>;
  /** The field that asks for it. */
  readonly path: Path;
  /** The field that names its Secret, where that is another. */
  readonly secretPath?: Path;
}

export const VOLUME_OPTIONS = {
  hostPathVolumeMounts: { syntax: /^([^=]+)=([^=]+)$/, shape: 'name=path' },
  emptyDirVolumeMounts: { syntax: /^([^=]+)=([^=]+)$/, shape: 'name=path' },
  configMapVolumeMounts: { syntax: /^([^=:]+):(?!\.\.)([\w.-]+)=([^=]+)$/, shape: 'map:key=path' },
} as const;

/** In each of those options. */
export const MAX_MOUNTS = 1000;

/** Stops at one more than may be there. */
export function entriesOf(options: Options, key: string): string[] {
  return options[key] ? options[key].split(',', MAX_MOUNTS + 1).map((entry) => entry.trim()) : [];
}

/** `pvcs` names the PVC templates of the pod's StatefulSet. */
export function attachmentsOf(topology: Topology, component: Component, pvcs: readonly string[]): Attachment[] {
  const heapDump = attach('heap-dump', HEAP_DUMP_DIRECTORY, ['spec'], { emptyDir: {} });
  const first = topology.isAlpha ? [heapDump] : fromOptions(topology.options);
  if (component === BOOKIE) {
    const directories = { ledger: '/bk/ledgers', journal: JOURNAL_DIRECTORY, index: '/bk/index' };
    const mounts = Object.entries(directories).filter(([name]) => pvcs.includes(name));
    return [...mounts.map(([name, directory]) => attach(name, directory, ['spec'])), ...first];
  }
  const own = component === CONTROLLER ? ofController(topology) : ofSegmentStore(topology, pvcs);
  return [...first, ...own, ...placedSecret('influxdb-secret', topology, 'influxDBSecret')];
}

/** Several keys of one ConfigMap share its volume. */
export function volumesOf(attachments: readonly Attachment[]): Volume[] {
  const volumes = attachments.flatMap(({ mount: { name }, source }) => (source ? [{ name, ...source }] : []));
  return [...new Map(volumes.map((volume) => [volume.name, volume])).values()];
}

export function pluginDirectory({ pravega }: Topology): string {
  return firstGiven(pravega.authImplementations?.mountPath) ?? DEFAULTS.pluginDirectory;
}

function attach(name: string, mountPath: string, path: Path, source?: Attachment['source']): Attachment {
  return { mount: { name, mountPath }, source, path };
}

function secretAt(name: string, mountPath: string | undefined, secret: string | undefined, path: Path): Attachment[] {
  const secretName = secret?.trim();
  return secretName && mountPath ? [attach(name, mountPath, ['spec', ...path], { secret: { secretName } })] : [];
}

/** A Secret whose mount path the user chooses. */
function placedSecret(name: string, { pravega }: Topology, key: 'influxDBSecret' | 'segmentStoreSecret'): Attachment[] {
  const { secret, mountPath } = pravega[key] ?? {};
  return secretAt(name, mountPath, secret, ['pravega', key]).map((found) => ({
    ...found,
    secretPath: [...found.path, 'secret'],
  }));
}

function fromOptions(options: Options): Attachment[] {
  return Object.entries(VOLUME_OPTIONS).flatMap(([key, { syntax }]) =>
    entriesOf(options, key).flatMap((entry): Attachment[] => {
      const path = ['spec', 'pravega', 'options', key];
      const [, name, second = '', mountPath] = syntax.exec(entry) ?? [];
      if (name === undefined) return [];
      if (mountPath) return [{ mount: { name, mountPath, subPath: second }, source: { configMap: { name } }, path }];
      return [
        attach(name, second, path, key === 'hostPathVolumeMounts' ? { hostPath: { path: second } } : { emptyDir: {} }),
      ];
    }),
  );
}

function tlsSecret({ spec }: Topology, key: 'controllerSecret' | 'segmentStoreSecret'): Attachment[] {
  return secretAt('tls-secret', '/etc/secret-volume', spec.tls?.static?.[key], ['tls', 'static', key]);
}

function ofController(topology: Topology): Attachment[] {
  const { spec, pravega, isAlpha } = topology;
  const { passwordAuthSecret, controllerTokenSecret } = spec.authentication?.enabled ? spec.authentication : {};
  const token = isAlpha ? undefined : controllerTokenSecret;
  const plugins = attach(PLUGIN_VOLUME, pluginDirectory(topology), ['spec', 'pravega', 'authImplementations'], {
    emptyDir: {},
  });
  return [
    ...tlsSecret(topology, 'controllerSecret'),
    ...secretAt('auth-passwd-secret', '/etc/auth-passwd-volume', passwordAuthSecret, [
      'authentication',
      'passwordAuthSecret',
    ]),
    ...secretAt('controller-auth-secret', '/etc/controller-auth-volume', token, [
      'authentication',
      'controllerTokenSecret',
    ]),
    ...(pravega.authImplementations?.authHandlers?.length ? [plugins] : []),
  ];
}

function ofSegmentStore(topology: Topology, pvcs: readonly string[]): Attachment[] {
  const { spec, isAlpha, store, storeField } = topology;
  const { claimName, readOnly } = store.filesystem?.persistentVolumeClaim ?? {};
  const token = isAlpha ? undefined : spec.authentication?.segmentStoreTokenSecret;
  const storePath = ['spec', 'pravega', storeField];
  return [
    ...(pvcs.includes(CACHE_PVC) ? [attach(CACHE_PVC, '/tmp/pravega/cache', ['spec'])] : []),
    ...(claimName
      ? [attach('tier2', STORE_DIRECTORY, storePath, { persistentVolumeClaim: { claimName, readOnly } })]
      : []),
    ...tlsSecret(topology, 'segmentStoreSecret'),
    ...secretAt('ca-bundle', '/etc/secret-volume/ca-bundle', spec.tls?.static?.caBundle, ['tls', 'static', 'caBundle']),
    ...secretAt('ss-auth-secret', '/etc/ss-auth-volume', token, ['authentication', 'segmentStoreTokenSecret']),
    ...placedSecret('ss-secret', topology, 'segmentStoreSecret'),
  ];
}
