import {
  type AdmissionContext,
  checkPodValues,
  type Finding,
  type Path,
  problem,
  valueAt,
  warning,
} from '../../kit/index.ts';
import { managesBookies, type PravegaCluster } from './defaults.ts';
import { childRules } from './rules/children.ts';
import { optionRules } from './rules/options.ts';
import { podRules } from './rules/pods.ts';
import { checkShellText } from './rules/shell.ts';
import { storageRules } from './rules/storage.ts';
import { updateRules } from './rules/updates.ts';
import { versionRules } from './rules/version.ts';
import { BETA_FIELDS } from './schema.ts';
import { type Topology, topologyOf } from './topology.ts';

const rules = [...versionRules, ...optionRules, ...storageRules, ...childRules, ...podRules, ignoredFields];

export function* validate(cluster: PravegaCluster, { old }: AdmissionContext<PravegaCluster>): Iterable<Finding> {
  if (old !== undefined && managesBookies(old.spec) && !managesBookies(cluster.spec)) {
    yield problem(['spec', 'bookkeeperUri'], 'cannot be given to a cluster that runs its own bookies', 'Immutable');
    return;
  }
  const topology = topologyOf(cluster);
  for (const rule of rules) yield* rule(topology);
  yield* checkShellText(topology, old);
  yield* checkPodValues(cluster.spec, old?.spec);
  if (old === undefined) return;
  const before = topologyOf(old);
  for (const rule of updateRules) yield* rule(topology, before);
}

const BETA_PATHS: readonly Path[] = [
  ['reservedPortList'],
  ['authentication', 'controllerTokenSecret'],
  ['authentication', 'segmentStoreTokenSecret'],
  ...BETA_FIELDS.map((name) => ['pravega', name]),
];

function* ignoredFields({ spec, isAlpha }: Topology): Iterable<Finding> {
  const cause = isAlpha ? 'that runs its own bookies, as in v1alpha1' : 'with a bookkeeperUri';
  for (const path of isAlpha ? BETA_PATHS : [['bookkeeper']]) {
    if (valueAt(spec, path) !== undefined)
      yield warning(['spec', ...path], `has no effect in a cluster ${cause}`, 'NoEffect');
  }
}
