import { type AdmissionContext, checkPodValues, type Finding, problem } from '../../kit/index.ts';
import { managesBookies, type PravegaCluster } from './defaults.ts';
import { childRules } from './rules/children.ts';
import { jvmRules } from './rules/jvm.ts';
import { networkRules } from './rules/network.ts';
import { optionRules } from './rules/options.ts';
import { podOverrides, serviceOptions } from './rules/overrides.ts';
import { podRules } from './rules/pods.ts';
import { checkShellText } from './rules/shell.ts';
import { storageRules } from './rules/storage.ts';
import { replacedJavaOptions, unusedFields } from './rules/unused.ts';
import { updateRules } from './rules/updates.ts';
import { versionRules } from './rules/version.ts';
import { topologyOf } from './topology.ts';

const rules = [
  ...versionRules,
  ...optionRules,
  jvmRules,
  ...networkRules,
  ...storageRules,
  ...childRules,
  ...podRules,
  podOverrides,
  unusedFields,
  replacedJavaOptions,
];

export function* validate(cluster: PravegaCluster, { old }: AdmissionContext<PravegaCluster>): Iterable<Finding> {
  if (old !== undefined && managesBookies(old.spec) && !managesBookies(cluster.spec)) {
    yield problem(['spec', 'bookkeeperUri'], 'cannot be given to a cluster that runs its own bookies', 'Immutable');
    return;
  }
  // A manifest that replaces the stored object brings no status.
  const topology = topologyOf({ ...cluster, status: old?.status });
  for (const rule of rules) yield* rule(topology);
  yield* checkShellText(topology, old);
  yield* checkPodValues(cluster.spec, old?.spec);
  const before = old && topologyOf(old);
  yield* serviceOptions(topology, before);
  if (before === undefined) return;
  for (const rule of updateRules) yield* rule(topology, before);
}
