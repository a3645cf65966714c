// Refuses an image whose tag is latest, or that has no tag, which means the same.
import { definePolicy, deployments, jobs, type KubeObject, pods, problem, statefulSets, warning } from 'keelhook';

type Containers = readonly { image?: string }[];

interface PodSpec {
  containers?: Containers;
  initContainers?: Containers;
}

type Workload = KubeObject & { spec?: PodSpec & { template?: { spec?: PodSpec } } };

/** Each image of a pod, or of a workload's pod template, with its field. */
function imagesOf({ kind, spec }: Workload) {
  const [pod, at] = kind === 'Pod' ? [spec, ['spec']] : [spec?.template?.spec, ['spec', 'template', 'spec']];
  return (['initContainers', 'containers'] as const).flatMap((list) =>
    (pod?.[list] ?? []).map(({ image = '' }, index) => ({ image, path: [...at, list, index, 'image'] })),
  );
}

function isLatest(image: string): boolean {
  // A digest pins an image whatever its tag. A colon before the last slash belongs to the registry's port.
  const [, tag = 'latest'] = image.slice(image.lastIndexOf('/') + 1).split(':');
  return !image.includes('@') && tag === 'latest';
}

export default definePolicy({
  name: 'deny-latest',
  // Pods alone would be enough to keep such an image from running, but then `kubectl apply` would not say so.
  match: { resources: [pods, deployments, statefulSets, jobs], operations: ['CREATE', 'UPDATE'] },

  *validate(object, { old }) {
    const before = old === undefined ? [] : imagesOf(old);
    for (const { image, path } of imagesOf(object).filter((found) => isLatest(found.image))) {
      // An object from before the policy must still take other edits, such as a controller's label or finalizer.
      const isUnchanged = before.some((found) => found.image === image && found.path.join() === path.join());
      yield (isUnchanged ? warning : problem)(path, 'must have a tag other than latest, or a digest');
    }
  },
});
