import { type Finding, problem, sortedKeys, warning } from '../../../kit/index.ts';
import { featurePath } from '../config/features.ts';
import { CONFIG_FILE, GRACE_PROPERTY, JVM_FILE, NODE_FILE } from '../config/files.ts';
import { launcherLines } from '../config/jvm.ts';
import { flag, literal, parseProperties } from '../config/properties.ts';
import { coresitePath, PASSWD_PATH } from '../names.ts';
import {
  dataDirectory,
  filePath,
  forEachRole,
  type Role,
  type Rule,
  shutdownGraceSeconds,
  type Topology,
} from '../topology.ts';
import { settingsOf } from './features.ts';
import { quoteValue } from './text.ts';

export const propertyRules: readonly Rule[] = [
  ...[roleFlag, environmentName, gracePeriod, dataDirectoryPath, officialImage, retries].map(forEachRole),
  sameEnvironment,
  terminationGrace,
  hiddenGrace,
  nodeIdentity,
];

/** Far beyond any use, and small enough that the pod's grace period stays a valid number. */
const MAX_GRACE_DAYS = 365;

function* roleFlag({ name, config, files, configPath }: Role): Iterable<Finding> {
  const isCoordinator = name === 'coordinator';
  if (flag(config, 'coordinator') === !isCoordinator) {
    yield problem(configPath, `coordinator must be ${isCoordinator} for the ${name}`);
  }
  if (!isCoordinator && files[CONFIG_FILE] !== undefined && !config.has('coordinator')) {
    yield problem(configPath, 'must set coordinator=false, or Presto makes each worker a coordinator');
  }
}

/** Judges the user's own text: a value copied from the other role would be reported twice. */
function* environmentName(role: Role): Iterable<Finding> {
  const value = literal(parseProperties(role.spec.etcConfig?.[NODE_FILE]), 'node.environment');
  if (value !== undefined && !/^[a-z0-9][_a-z0-9]*$/.test(value)) {
    const message = `node.environment must be lower-case letters, digits and '_' (not first), not ${quoteValue(value)}`;
    yield problem(filePath(role, NODE_FILE), message, 'BadFormat');
  }
}

function* sameEnvironment({ coordinator, worker }: Topology): Iterable<Finding> {
  const [expected, found] = [coordinator, worker].map(({ node }) => literal(node, 'node.environment'));
  if (expected !== undefined && found !== undefined && expected !== found) {
    const message = `node.environment is ${quoteValue(found)}, but workers only join a coordinator of theirs: ${quoteValue(expected)}`;
    yield problem(filePath(worker, NODE_FILE), message, 'Inconsistent');
  }
}

function* gracePeriod(role: Role): Iterable<Finding> {
  const value = literal(role.config, GRACE_PROPERTY);
  if (value !== undefined && (shutdownGraceSeconds(role) ?? Infinity) > MAX_GRACE_DAYS * 86_400) {
    const message = `must be a duration such as 30s or 2m, of at most ${MAX_GRACE_DAYS}d, not ${quoteValue(value)}`;
    yield problem(role.configPath, `${GRACE_PROPERTY} ${message}`);
  }
}

function* terminationGrace({ spec, worker }: Topology): Iterable<Finding> {
  const given = spec.workerConfig.terminationGracePeriodSeconds;
  const needed = 2 * (shutdownGraceSeconds(worker) ?? 0);
  if (given !== undefined && given < needed) {
    const message = `${given} is below ${needed}: a leaving worker waits twice for ${GRACE_PROPERTY}`;
    yield problem([...worker.path, 'terminationGracePeriodSeconds'], message, 'Inconsistent');
  }
}

/** The pod's own grace period follows from that of config.properties, which these would override. */
function* hiddenGrace({ worker, distribution: { server } }: Topology): Iterable<Finding> {
  for (const { key, path } of server?.guardsNodes === true ? settingsOf(worker) : []) {
    if (key !== GRACE_PROPERTY || ![JVM_FILE, NODE_FILE].some((file) => file === path.at(-1))) continue;
    yield problem(path, `set ${key} in ${CONFIG_FILE}, or the pod could end before its drain`, 'Forbidden');
  }
}

function* dataDirectoryPath(role: Role, { distribution: { etc, server }, spec }: Topology): Iterable<Finding> {
  if (server === undefined) return;
  const directory = dataDirectory(role, server);
  const contains = (outer: string, inner: string): boolean => `${inner}/`.startsWith(outer === '/' ? '/' : `${outer}/`);
  const needed = [etc, PASSWD_PATH, ...role.features.flatMap(({ volume }) => (volume ? featurePath(volume.name) : []))];
  const mounted = [...needed, ...sortedKeys(spec.coresite).map(coresitePath)];
  const clashes = needed.some((path) => contains(directory, path)) || mounted.some((path) => contains(path, directory));
  if (clashes || !/^\/[^:\0]+$/.test(directory)) {
    const message = `node.data-dir gets a volume, so it must be an absolute path of its own, not ${quoteValue(directory)}`;
    yield problem(filePath(role, NODE_FILE), message, 'BadFormat');
  }
}

function* officialImage(role: Role, { distribution: { product, server }, release }: Topology): Iterable<Finding> {
  if (server === undefined) return;
  for (const key of role.config.keys()) {
    const advice = server.propertyAdvice(key, release, role.name);
    if (advice !== undefined) yield warning(role.configPath, advice, 'MayNotStart');
  }
  const options = launcherLines(role.files[JVM_FILE]);
  for (const option of server.neededJvmOptions.filter((needed) => !options.includes(needed))) {
    yield warning(filePath(role, JVM_FILE), `lacks ${option}, which ${product} needs to start`, 'MayNotStart');
  }
  if (launcherLines(role.files[NODE_FILE]).some((line) => !line.includes('='))) {
    const message = `has a line without '=', on which ${product}'s launcher fails`;
    yield warning(filePath(role, NODE_FILE), message, 'MayNotStart');
  }
}

const EXCHANGE_FILE = 'exchange-manager.properties';

/** The coordinator's policy counts. The file may come from a pod override, so its absence only brings a warning. */
function* retries(role: Role, { coordinator }: Topology): Iterable<Finding> {
  if (literal(coordinator.config, 'retry-policy')?.toUpperCase() !== 'TASK') return;
  if (literal(role.config, 'retry-policy')?.toUpperCase() !== 'TASK') {
    const mismatch = "lacks the coordinator's retry-policy=TASK, and queries can then fail to read what was spooled";
    yield warning(role.configPath, mismatch, 'AvailabilityRisk');
  }
  if (role.files[EXCHANGE_FILE] !== undefined || role.config.has('exchange-manager.config-file')) return;
  const message = `has no ${EXCHANGE_FILE}, without which every query fails under retry-policy=TASK`;
  yield warning([...role.path, 'etcConfig'], message, 'AvailabilityRisk');
}

function* nodeIdentity({ coordinator, worker, distribution: { server } }: Topology): Iterable<Finding> {
  if (server !== undefined && literal(coordinator.node, 'node.id') !== undefined) {
    yield warning(filePath(coordinator, NODE_FILE), "a fixed node.id is overridden by the pod's name", 'NoEffect');
  }
  if (literal(worker.node, 'node.id') === undefined) return;
  const effect = server ? "is overridden by each pod's name" : 'makes all workers count as one node';
  yield warning(filePath(worker, NODE_FILE), `a fixed node.id ${effect}`, 'AvailabilityRisk');
}
