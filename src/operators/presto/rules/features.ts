// Whether the distribution has a feature, and whether the user's own files leave it working.
import {
  checkFormat,
  type Finding,
  type Path,
  problem,
  quantityValue,
  sortedKeys,
  warning,
} from '../../../kit/index.ts';
import { ACCESS_CONTROL_FILE, FEATURE_FIELDS } from '../config/features.ts';
import { JVM_FILE, NODE_FILE } from '../config/files.ts';
import { launcherLines } from '../config/jvm.ts';
import { MEBIBYTE } from '../config/units.ts';
import { clusterLabels, METRICS_USER } from '../names.ts';
import type { Settings } from '../schema.ts';
import { filePath, forEachRole, type Role, type Rule, type Topology } from '../topology.ts';

export const featureRules: readonly Rule[] = [availability, discoveryName, spillSize, forEachRole(conflicts)];

export interface Setting {
  readonly key: string;
  readonly value: string;
  readonly path: Path;
}

/** The launcher makes system properties of node.properties, and those win over config.properties. */
export function settingsOf(role: Role): Setting[] {
  const inJvmConfig = launcherLines(role.files[JVM_FILE]).flatMap((line): [string, string][] => {
    const [, key, value = ''] = /^-D([^=]+)=?(.*)$/.exec(line) ?? [];
    return key === undefined ? [] : [[key, value]];
  });
  const at = (path: Path, entries: Iterable<[string, string]>): Setting[] =>
    [...entries].map(([key, value]) => ({ key, value, path }));
  return [
    ...at(role.configPath, role.config),
    ...at(filePath(role, JVM_FILE), inJvmConfig),
    ...at(filePath(role, NODE_FILE), role.node),
  ];
}

function* availability({ spec, distribution: { server }, release }: Topology): Iterable<Finding> {
  if (server === undefined) {
    const isAsked = { ...spec, metrics: spec.metrics?.enabled };
    for (const field of FEATURE_FIELDS.filter((name) => (isAsked[name] ?? false) !== false)) {
      yield problem(
        ['spec', field],
        'needs the prestodb or trino layout: legacy adds nothing to your files',
        'Forbidden',
      );
    }
    return;
  }
  if (spec.metrics?.enabled === true && !server.servesMetrics) {
    const message = 'needs the trino layout: PrestoDB serves no metrics that Prometheus can read';
    yield problem(['spec', 'metrics', 'enabled'], message, 'Forbidden');
  }
  const { since } = server.forwardedHeaders;
  if (spec.forwardedHeaders === true && release < since) {
    yield problem(['spec', 'forwardedHeaders'], `needs PrestoDB 0.${since} or later`, 'Forbidden');
  }
}

function* discoveryName({ name, discoveryHost }: Topology): Iterable<Finding> {
  if (discoveryHost === name || name === '') return;
  const lead = `with spec.tls, it also names the Service ${discoveryHost}, which must be`;
  yield* checkFormat(discoveryHost, 'serviceName', ['metadata', 'name'], lead);
}

function* spillSize({ spec: { spill } }: Topology): Iterable<Finding> {
  const bytes = quantityValue(spill?.sizeLimit ?? '1Mi');
  if (bytes >= MEBIBYTE && bytes <= 2 ** 50) return;
  yield problem(
    ['spec', 'spill', 'sizeLimit'],
    'must be from 1Mi to 1Pi; check its unit (m is thousandths)',
    'OutOfRange',
  );
}

/** No value of the user's is repeated, as it may be a secret. */
function* conflicts(role: Role): Iterable<Finding> {
  if (role.features.length === 0) return;
  const settings = settingsOf(role);
  for (const { owner, fixed = {}, excluded = [], files } of role.features) {
    for (const { key, value, path } of settings) {
      const needed = Object.hasOwn(fixed, key) ? fixed[key] : undefined;
      if (excluded.includes(key)) yield problem(path, `remove ${key}: it would break ${owner}`, 'Inconsistent');
      if (needed === undefined || needed === value || (needed === 'true' && value.toLowerCase() === needed)) continue;
      yield problem(path, `remove ${key}: ${owner} needs it to be ${needed}`, 'Inconsistent');
    }
    for (const file of sortedKeys(files).filter((name) => role.spec.etcConfig?.[name] !== undefined)) {
      yield problem(filePath(role, file), `remove this file: Keelhook writes it for ${owner}`, 'Reserved');
    }
  }
}

export function* checkMetrics({ spec: { metrics }, coordinator }: Topology, settings: Settings): Iterable<Finding> {
  const path = ['spec', 'metrics', 'podMonitor'];
  const { enabled = false, podMonitor } = metrics ?? {};
  const reserved = [...sortedKeys(clusterLabels('')), 'controller-uid'];
  for (const key of sortedKeys(podMonitor?.labels).filter((label) => reserved.includes(label))) {
    yield problem([...path, 'labels', key], 'is set by Keelhook or Metacontroller', 'Reserved');
  }
  if (podMonitor !== undefined && !(enabled && settings.podMonitors)) {
    const unless = enabled ? 'Keelhook runs with presto.podMonitors=true' : 'enabled is true';
    yield warning(path, `has no effect unless ${unless}`, 'NoEffect');
  }
  const hasOwnControl =
    coordinator.spec.etcConfig?.[ACCESS_CONTROL_FILE] !== undefined ||
    coordinator.config.has('access-control.config-files');
  if (enabled && hasOwnControl) {
    const message = `your own access control must let the user ${METRICS_USER} read system information`;
    yield warning(['spec', 'metrics', 'enabled'], message, 'Unchecked');
  }
}
