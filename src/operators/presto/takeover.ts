// Metacontroller removes only what it has applied, and the original operator left files and mounts that the spec no
// longer has. So one sync applies those as they are, which changes nothing, and the next one leaves them out.
import {
  type ConfigMap,
  configMaps,
  type Container,
  type Deployment,
  deployments,
  hasLabels,
  hold,
  type KubeObject,
  type ObjectSet,
  sameType,
  sortedKeys,
  valueAt,
  type VolumeMount,
} from '../../kit/index.ts';

/** A mount of any other volume is someone's own addition. */
const ORIGINAL_VOLUMES = ['config', 'catalog'];

/** What to return for `desired` in this sync. */
export function takeOver(desired: KubeObject, children: ObjectSet): KubeObject {
  const observed = children.get(desired, desired.metadata.name);
  // Our labels are first applied with the rest of the child.
  if (observed === undefined || hasLabels(hold(observed), desired.metadata.labels ?? {})) return desired;
  if (sameType(desired, configMaps)) return claimFiles(desired, observed) ?? desired;
  if (sameType(desired, deployments)) return claimMounts(desired, observed) ?? desired;
  return desired;
}

function claimFiles(desired: ConfigMap, observed: ConfigMap): ConfigMap | undefined {
  const held = hold(observed);
  const known = new Set([...sortedKeys(desired.data), ...sortedKeys(held.data)]);
  return sortedKeys(observed.data).every((file) => known.has(file)) ? undefined : { ...held, data: observed.data };
}

function claimMounts(desired: Deployment, observed: Deployment): Deployment | undefined {
  const held = hold(observed);
  const name = desired.spec?.template.spec?.containers[0]?.name;
  const mountsOf = (deployment: Deployment): VolumeMount[] =>
    podOf(deployment).containers?.find((container) => container.name === name)?.volumeMounts ?? [];
  const known = new Set([...mountsOf(desired), ...mountsOf(held)].map(({ mountPath }) => mountPath));
  const volumeMounts = mountsOf(observed).filter((mount) => ORIGINAL_VOLUMES.includes(mount.name));
  if (volumeMounts.every(({ mountPath }) => known.has(mountPath))) return undefined;
  const template = { spec: { ...podOf(held), containers: [{ name, volumeMounts }] } };
  // The strategy too: `adopt` cannot replace a field of a child that Metacontroller has written to.
  return { ...held, spec: { ...held.spec, strategy: observed.spec?.strategy, template } } as Deployment;
}

/** What was last applied may be any part of a Deployment. */
function podOf(deployment: Deployment): { containers?: readonly Container[] } {
  return valueAt(deployment, ['spec', 'template', 'spec']) ?? {};
}
