import { KeelhookError } from '../kit/base/errors.ts';
import { valueAt } from '../kit/base/json.ts';
import type { LiveAccess } from '../kit/contract/definition.ts';
import type { Cluster } from '../kit/kube/cluster.ts';
import { persistentVolumeClaims, persistentVolumes } from '../kit/kube/resources.ts';

/** Sees one namespace, and the volumes that are bound to its PVCs. */
export function liveAccess(
  cluster: Cluster,
  namespace: string,
  signal: AbortSignal,
  extras?: Pick<LiveAccess, 'standIns' | 'noteError'>,
): LiveAccess {
  return {
    ...extras,
    signal,
    async get(resource, name) {
      const object = await cluster.get({ resource, namespace, name }, signal);
      const isForeign =
        resource.clusterScoped === true && valueAt(object, ['spec', 'claimRef', 'namespace']) !== namespace;
      return isForeign ? undefined : object;
    },
  };
}

/** Anyone can write a PVC that names a volume. Only the volume's own record of the PVC's uid shows whose it is. */
export async function ensureBoundHere(volume: string, live: LiveAccess): Promise<void> {
  const { name, uid } = (await live.get(persistentVolumes, volume))?.spec?.claimRef ?? {};
  const pvc = name === undefined ? undefined : await live.get(persistentVolumeClaims, name);
  if (pvc === undefined || pvc.metadata.uid !== uid) {
    throw new KeelhookError('InvalidPlan', "the volume is not bound to a PVC in the parent's namespace");
  }
}
