import { KeelhookError } from '../kit/base/errors.ts';
import { valueAt } from '../kit/base/json.ts';
import type { LiveAccess } from '../kit/contract/definition.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { namespaceFor } from '../kit/contract/scope.ts';
import type { Cluster } from '../kit/kube/cluster.ts';
import { type ResourceType, sameType } from '../kit/kube/objects.ts';
import { persistentVolumeClaims, persistentVolumes } from '../kit/kube/resources.ts';

/** Sees what the kind declares for a parent in the namespace `home`. */
export function liveAccess(
  {
    operator,
    cluster,
    standIns,
    noteError,
  }: Pick<LiveAccess, 'standIns' | 'noteError'> & { operator: Operator; cluster: Cluster },
  home: string,
  signal: AbortSignal,
): LiveAccess {
  const { list } = cluster;
  return {
    standIns,
    noteError,
    keepsConnections: standIns === undefined && cluster.keepsConnections,
    signal,
    list:
      list &&
      (async (resource, labels) => {
        if (resource.clusterScoped === true && home !== '')
          throw new KeelhookError('InvalidPlan', `a namespaced parent cannot list ${resource.plural}`);
        return list({ resource, namespace: namespaceFor(operator, home, { resource }), labels }, signal);
      }),
    async get(resource, name, given) {
      const namespace = namespaceFor(operator, home, { resource, namespace: given });
      const object = await cluster.get({ resource, namespace, name }, signal);
      const isForeign = isTenantsVolume(resource, home) && valueAt(object, ['spec', 'claimRef', 'namespace']) !== home;
      return isForeign ? undefined : object;
    },
  };
}

/** A volume holds the data of one namespace, so a namespaced parent reaches only those that its PVCs are bound to. */
export function isTenantsVolume(resource: ResourceType, home: string): boolean {
  return home !== '' && sameType(resource, persistentVolumes);
}

/** Anyone can write a PVC that names a volume. Only the volume's own record of the PVC's uid shows whose it is. */
export async function ensureBoundHere(volume: string, live: LiveAccess): Promise<void> {
  const { name, uid } = (await live.get(persistentVolumes, volume))?.spec?.claimRef ?? {};
  const pvc = name === undefined ? undefined : await live.get(persistentVolumeClaims, name);
  if (pvc === undefined || pvc.metadata.uid !== uid) {
    throw new KeelhookError('InvalidPlan', "the volume is not bound to a PVC in the parent's namespace");
  }
}
