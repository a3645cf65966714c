// Edits that would cut a running cluster off from its data.
import { checkEnvOrder, type Finding, hashOf, problem } from '../../../kit/index.ts';
import { DEFAULT_SUFFIXES } from '../defaults.ts';
import { DEFAULT_QUORUM, ENSEMBLE, findOption, LEDGER_PATH, type Spellings } from '../options.ts';
import type { Topology } from '../topology.ts';
import { envPath } from './pods.ts';
import { optionPath, pravegaPath, type UpdateRule } from './rule.ts';
import { pvcTemplatesOf } from './storage.ts';
import { versionChange } from './version.ts';

export const LAYOUT_OPTIONS: readonly Spellings[] = [
  ['controller.containerCount', 'controller.container.count'],
  ['pravegaservice.containerCount', 'pravegaservice.container.count'],
  LEDGER_PATH,
  ['controller.retention.bucketCount', 'controller.retention.bucket.count'],
  ['controller.watermarking.bucketCount', 'controller.watermarking.bucket.count'],
  ['pravegaservice.dataLogImplementation', 'pravegaservice.dataLog.impl.name'],
  ['pravegaservice.storageImplementation', 'pravegaservice.storage.impl.name'],
  ['storageextra.storageNoOpMode', 'storageextra.noOp.mode.enable'],
];

export const updateRules: readonly UpdateRule[] = [
  versionChange,
  dataLayout,
  storage,
  suffixes,
  fewerBookies,
  envOrder,
];

function* dataLayout(topology: Topology, old: Topology): Iterable<Finding> {
  for (const spellings of LAYOUT_OPTIONS) {
    const [now, before] = [topology, old].map(({ options, store }) =>
      findOption({ ...options, ...store.custom?.options }, spellings),
    );
    const changed = now?.value === before?.value ? undefined : (now ?? before);
    if (changed === undefined) continue;
    const message = 'fixes how the data is laid out, so it cannot be changed, added or removed';
    yield problem(optionPath(changed.key), message, 'Immutable');
  }
}

function* storage(topology: Topology, old: Topology): Iterable<Finding> {
  const before = new Map(pvcTemplatesOf(old).map(({ path, template }) => [path.join(), hashOf(template)]));
  for (const { path, template } of pvcTemplatesOf(topology)) {
    const hash = hashOf(template);
    if ((before.get(path.join()) ?? hash) === hash) continue;
    yield problem(
      path,
      "cannot change, as a StatefulSet's volumeClaimTemplates cannot; resize the PVCs themselves",
      'Immutable',
    );
  }
  const [kind, oldKind = ''] = [topology, old].map(({ store }) => Object.keys(store).join());
  if (kind !== oldKind) {
    yield problem(pravegaPath(topology.storeField), `must stay ${oldKind}, where the data is`, 'Immutable');
  }
}

function* suffixes({ pravega }: Topology, old: Topology): Iterable<Finding> {
  for (const key of Object.keys(DEFAULT_SUFFIXES) as (keyof typeof DEFAULT_SUFFIXES)[]) {
    if (pravega[key] !== old.pravega[key]) yield problem(pravegaPath(key), 'cannot change', 'Immutable');
  }
}

function* fewerBookies({ bookies, bookkeeper, options }: Topology, old: Topology): Iterable<Finding> {
  if (bookies === undefined || bookies.replicas >= (old.bookies?.replicas ?? 0)) return;
  const path = bookies.pathOf('Replicas');
  if (bookkeeper.autoRecovery !== true) {
    yield problem(path, "cannot drop while autoRecovery is false: nothing would copy a bookie's ledgers", 'Forbidden');
  }
  const ensemble = Number(findOption(options, ENSEMBLE)?.value ?? DEFAULT_QUORUM);
  if (bookies.replicas < ensemble) yield problem(path, `cannot drop below the ensemble size, ${ensemble}`, 'Forbidden');
}

function* envOrder(topology: Topology, old: Topology): Iterable<Finding> {
  for (const key of ['controllers', 'segmentStores'] as const) {
    yield* checkEnvOrder(topology[key].env, old[key].env, envPath(topology[key]));
  }
}
