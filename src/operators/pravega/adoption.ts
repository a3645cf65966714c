// What must hold before `keelhook adopt` hands over children. Admission never saw the edits that led to this spec.
import {
  configMaps,
  type Finding,
  type ObjectSet,
  type Path,
  problem,
  quote,
  statefulSets,
  type SyncInput,
  trueCondition,
  warning,
} from '../../kit/index.ts';
import { ROLLING_BACK, storedFailure, UPGRADING } from './conditions.ts';
import { environmentOf } from './config/environment.ts';
import type { Spec } from './defaults.ts';
import { BOOKIE, type Component, componentName, CONTROLLER, SEGMENT_STORE } from './names.ts';
import { findOption, type Options } from './options.ts';
import { optionPath, pravegaPath } from './rules/rule.ts';
import { LAYOUT_OPTIONS } from './rules/updates.ts';
import type { Status } from './schema.ts';
import { type Group, survey, templateVersion } from './survey.ts';
import { type Topology, topologyOf } from './topology.ts';

const VERSION = ['spec', 'version'];
const STORE_PLACES = ['HDFS_ROOT', 'EXTENDEDS3_BUCKET', 'EXTENDEDS3_PREFIX', 'EXTENDEDS3_ROOT', 'EXTENDEDS3_NAMESPACE'];
/** Each can hold a credential, and each release of the original sets only some. */
const STORE_ADDRESSES = ['HDFS_URL', 'EXTENDEDS3_URI', 'EXTENDEDS3_CONFIGURI'];
const BOOKIE_LAYOUT_OPTIONS = [
  ...['journalDirectory', 'journalDirectories', 'ledgerDirectories', 'indexDirectories'],
  ...['zkLedgersRootPath', 'metadataServiceUri', 'ledgerStorageClass', 'useHostNameAsBookieID'],
];

/** A component's variables, as its pods have them and as the spec would set them. */
interface Variables {
  readonly running: Options;
  readonly wanted: Options;
}

export function* validateAdoption({ parent, children, related }: SyncInput<Spec, Status>): Iterable<Finding> {
  const topology = topologyOf(parent);
  const groups = survey(topology, children, related);
  yield* version(topology, groups);
  const [bookie, store, controller] = ([BOOKIE, SEGMENT_STORE, CONTROLLER] as const).map((component) =>
    variablesOf(topology, component, children),
  );
  if (store) yield* [...layout(store, false), ...longTermStore(topology, store, groups)];
  if (controller) yield* layout(controller, true);
  if (bookie && topology.bookies) yield* bookieLayout(bookie);
  const moved = [store, controller].find((found) => found && found.running.ZK_URL !== found.wanted.ZK_URL);
  if (moved) yield* unapplied(['spec', 'zookeeperUri'], moved.running.ZK_URL, moved.wanted.ZK_URL);
  yield* earlierOwners(topology, children);
}

/** PVC templates cannot change, and the garbage collector takes whatever has only an owner that is gone. */
function* earlierOwners({ parent }: Topology, children: ObjectSet): Iterable<Finding> {
  for (const { metadata, spec } of children.list(statefulSets)) {
    const owners = (spec?.volumeClaimTemplates ?? []).flatMap((template) => template.metadata?.ownerReferences ?? []);
    if (owners.every(({ uid }) => uid === parent.metadata.uid)) continue;
    const advice = 'Before you add a pod or replace a PVC, see the migration guide';
    yield warning(
      [],
      `new PVCs of StatefulSet ${metadata.name} would belong to an earlier cluster, and be deleted. ${advice}`,
    );
  }
}

function* version({ parent: { spec, status = {} } }: Topology, groups: readonly Group[]): Iterable<Finding> {
  if (trueCondition(status, UPGRADING) ?? trueCondition(status, ROLLING_BACK)) return;
  const lastGood = status.versionHistory?.at(-1);
  if (storedFailure(status, 'UpgradeFailed') && lastGood !== undefined && spec.version !== lastGood) {
    const remedy = `Set it back to ${lastGood}, and Keelhook rolls back once it has the cluster`;
    yield problem(VERSION, `the upgrade to ${spec.version} has failed. ${remedy}`, 'Forbidden');
  }
  // With no history, a sync would take the spec's version for the first, and give it to all components at once.
  const running = groups.flatMap(({ workloads }) => workloads.flatMap((workload) => templateVersion(workload) ?? []));
  if (lastGood === undefined && running[0] !== undefined && !running.includes(spec.version)) {
    yield problem(VERSION, `is ${spec.version}, but ${running[0]} runs. Set that, and upgrade afterwards`, 'Forbidden');
  }
}

function variablesOf(topology: Topology, component: Component, children: ObjectSet): Variables | undefined {
  const running = children.get(configMaps, componentName(topology.name, component))?.data;
  const { spec, status } = topology.parent;
  return running && { running, wanted: environmentOf(topology, component, status?.currentVersion ?? spec.version) };
}

function* layout({ running, wanted }: Variables, isController: boolean): Iterable<Finding> {
  const [before, after] = [propertiesIn(running), propertiesIn(wanted)];
  for (const spellings of LAYOUT_OPTIONS.filter(([key]) => key.startsWith('controller.') === isController)) {
    const [was, becomes] = [findOption(before, spellings), findOption(after, spellings)];
    yield* unapplied(optionPath((becomes ?? was)?.key ?? ''), was?.value, becomes?.value);
  }
}

function propertiesIn({ JAVA_OPTS = '' }: Options): Options {
  const flags = JAVA_OPTS.matchAll(/(?:^|\s)'?-D([^\s=]+)=([^\s']*)/g);
  return Object.fromEntries([...flags].map(([, key = '', value = '']) => [key, value]));
}

function* longTermStore(topology: Topology, variables: Variables, groups: readonly Group[]): Iterable<Finding> {
  const { running, wanted } = variables;
  const path = pravegaPath(topology.storeField);
  if (running.TIER2_STORAGE !== wanted.TIER2_STORAGE) {
    yield* unapplied(path, running.TIER2_STORAGE, wanted.TIER2_STORAGE);
    return;
  }
  for (const key of STORE_PLACES) yield* unapplied(path, running[key], wanted[key]);
  for (const key of STORE_ADDRESSES.filter((name) => running[name] && wanted[name] && running[name] !== wanted[name])) {
    const source = `${key} in the ConfigMap ${componentName(topology.name, SEGMENT_STORE)}`;
    yield problem(path, `has another address than the data. Set it back to ${source}`, 'Immutable');
  }
  const [mounted] = groups
    .flatMap(({ workloads }) => workloads.flatMap(({ spec }) => spec?.template.spec?.volumes ?? []))
    .flatMap(({ name, persistentVolumeClaim }) => (name === 'tier2' ? (persistentVolumeClaim?.claimName ?? []) : []));
  const claimPath = [...path, 'filesystem', 'persistentVolumeClaim', 'claimName'];
  if (mounted) yield* unapplied(claimPath, mounted, topology.store.filesystem?.persistentVolumeClaim?.claimName);
}

function* bookieLayout({ running, wanted }: Variables): Iterable<Finding> {
  for (const key of BOOKIE_LAYOUT_OPTIONS) {
    // Early releases of the original left the bookie's id to the image.
    if (key === 'useHostNameAsBookieID' && running[`BK_${key}`] === undefined) continue;
    yield* unapplied(['spec', 'bookkeeper', 'options', key], running[`BK_${key}`], wanted[`BK_${key}`]);
  }
}

function* unapplied(path: Path, running = '', wanted = ''): Iterable<Finding> {
  if (running === wanted) return;
  const [is, was] = [wanted, running].map((value) => (value === '' ? 'no value' : quote(value)));
  yield problem(path, `has ${is}, but the data was written with ${was}. Set it back`, 'Immutable');
}
