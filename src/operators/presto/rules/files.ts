import {
  type Finding,
  isOversized,
  isSmallSpec,
  MAX_CHILD_BYTES,
  type Path,
  problem,
  sortedEntries,
  sortedKeys,
  tooLarge,
  valueAt,
  warning,
} from '../../../kit/index.ts';
import { catalogConfigMap, etcConfigMap } from '../children/storage.ts';
import type { Files } from '../config/files.ts';
import { parseProperties } from '../config/properties.ts';
import type { Spec } from '../defaults.ts';
import { configKey, PRE_STOP_FILE } from '../names.ts';
import { filePath, forEachRole, type Role, type Rule, type Topology } from '../topology.ts';
import { checkPropertiesFile } from './text.ts';

export const fileRules: readonly Rule[] = [forEachRole(etcFiles), catalogs, sharedKeys, sizes];

const MAX_KEY_LENGTH = 253;

/** Parsing megabytes would take seconds, so what is far too large for any ConfigMap of ours is denied unread. */
export function* oversizedFiles({ coordinatorConfig, workerConfig, catalogConfig }: Spec): Iterable<Finding> {
  const maps: [Path, Files | undefined][] = [
    [['spec', 'coordinatorConfig', 'etcConfig'], coordinatorConfig.etcConfig],
    [['spec', 'workerConfig', 'etcConfig'], workerConfig.etcConfig],
    [['spec', 'catalogConfig'], catalogConfig],
  ];
  for (const [path, files = {}] of maps) {
    const length = Object.values(files).reduce((sum, text) => sum + text.length, 0);
    if (length <= 1.5 * MAX_CHILD_BYTES) continue;
    yield problem(
      path,
      `makes a ConfigMap of ${Math.ceil(length / 1024)} KiB or more; a child can be ${MAX_CHILD_BYTES / 1024} KiB`,
      'TooLarge',
    );
  }
}

function* etcFiles(role: Role, { distribution }: Topology): Iterable<Finding> {
  for (const [file, text] of sortedEntries(role.spec.etcConfig)) {
    const path = filePath(role, file);
    if (configKey(role.name, file).length > MAX_KEY_LENGTH) {
      yield problem(
        path,
        `the key must be at most ${MAX_KEY_LENGTH - configKey(role.name, '').length} characters`,
        'TooLarge',
      );
    }
    if (file === 'catalog') yield problem(path, 'is a directory; put catalogs in spec.catalogConfig', 'Reserved');
    if (file === PRE_STOP_FILE && role.name === 'worker') {
      yield problem(path, "is the name of Keelhook's own shutdown script", 'Reserved');
    }
    if (file.endsWith('.properties')) yield* checkPropertiesFile(text, path, distribution);
  }
}

function* catalogs({ spec, distribution }: Topology): Iterable<Finding> {
  const { product, server } = distribution;
  for (const [file, text] of sortedEntries(spec.catalogConfig)) {
    const path = ['spec', 'catalogConfig', file];
    if (!file.endsWith('.properties')) {
      yield warning(path, `does not end in .properties, so ${product} loads no catalog from it`, 'NoEffect');
      continue;
    }
    const properties = parseProperties(text);
    const connector = properties.get('connector.name') ?? '';
    if (connector === '') yield problem(path, `must set connector.name, or ${product} stops at start-up`);
    const renamed = server?.renamedConnectors?.get(connector);
    if (renamed !== undefined) {
      yield warning(
        path,
        `${product} knows the connector ${connector} as ${renamed}, and will not start`,
        'MayNotStart',
      );
    }
    yield* checkPropertiesFile(text, path, distribution, properties);
  }
}

function* sharedKeys({ spec: { catalogConfig, coresite } }: Topology): Iterable<Finding> {
  for (const file of sortedKeys(coresite)) {
    const catalog = valueAt(catalogConfig, [file]);
    if (catalog === undefined || catalog === valueAt(coresite, [file])) continue;
    const message = 'is also in spec.catalogConfig with other text, and the two share one ConfigMap';
    yield problem(['spec', 'coresite', file], message, 'Duplicate');
  }
}

/** The kit measures every child too, but cannot say which field fills a ConfigMap. */
function* sizes(topology: Topology): Iterable<Finding> {
  const { coordinator, worker, spec } = topology;
  if (isSmallSpec(spec)) return;
  const etcPaths = [coordinator, worker].map((role): Path => [...role.path, 'etcConfig']);
  const children = [
    { child: etcConfigMap(topology), sources: etcPaths },
    { child: catalogConfigMap(topology), sources: ['catalogConfig', 'coresite'].map((name): Path => ['spec', name]) },
  ];
  const lengthAt = (path: Path): number => JSON.stringify(valueAt({ spec }, path) ?? '').length;
  for (const { child, sources } of children) {
    if (!isOversized(child)) continue;
    const [largest = ['spec']] = sources.toSorted((a, b) => lengthAt(b) - lengthAt(a));
    yield tooLarge(largest, child);
  }
}
