import { type Finding, type Path, valueAt, warning } from '../../../kit/index.ts';
import { BETA_FIELDS } from '../schema.ts';
import type { Topology } from '../topology.ts';

const BETA_PATHS: readonly Path[] = [
  ['reservedPortList'],
  ['authentication', 'controllerTokenSecret'],
  ['authentication', 'segmentStoreTokenSecret'],
  ...BETA_FIELDS.map((name) => ['pravega', name]),
];

export function* ignoredFields({ spec, isAlpha }: Topology): Iterable<Finding> {
  const cause = isAlpha ? 'that runs its own bookies, as in v1alpha1' : 'with a bookkeeperUri';
  for (const path of isAlpha ? BETA_PATHS : [['bookkeeper']]) {
    if (valueAt(spec, path) !== undefined)
      yield warning(['spec', ...path], `has no effect in a cluster ${cause}`, 'NoEffect');
  }
}
