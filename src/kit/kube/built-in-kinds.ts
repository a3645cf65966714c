// What discovery would say of Kubernetes' own kinds, for code that has no cluster to ask.
import { type ResourceType, splitApiVersion } from './objects.ts';

/** By group. Metacontroller's are among them, since Keelhook's installation has some. */
const CLUSTER_SCOPED = new Map([
  ['', ['namespaces', 'nodes', 'persistentvolumes']],
  ['apiextensions.k8s.io', ['customresourcedefinitions']],
  ['apiregistration.k8s.io', ['apiservices']],
  ['certificates.k8s.io', ['certificatesigningrequests', 'clustertrustbundles']],
  ['flowcontrol.apiserver.k8s.io', ['flowschemas', 'prioritylevelconfigurations']],
  ['metacontroller.k8s.io', ['compositecontrollers', 'decoratorcontrollers']],
  ['networking.k8s.io', ['ingressclasses', 'ipaddresses', 'servicecidrs']],
  ['node.k8s.io', ['runtimeclasses']],
  ['rbac.authorization.k8s.io', ['clusterrolebindings', 'clusterroles']],
  ['resource.k8s.io', ['deviceclasses', 'resourceslices']],
  ['scheduling.k8s.io', ['priorityclasses']],
  ['storage.k8s.io', ['csidrivers', 'csinodes', 'storageclasses', 'volumeattachments', 'volumeattributesclasses']],
]);

/** Marks a kind that is known to be cluster-scoped, whether or not its author did. */
export function withKnownScope<Type extends ResourceType>(type: Type): Type {
  const isKnown = CLUSTER_SCOPED.get(splitApiVersion(type.apiVersion).group)?.includes(type.plural) === true;
  return isKnown ? { ...type, clusterScoped: true } : type;
}

/** Not a custom resource, going by its group. */
export function isBuiltIn({ apiVersion }: Pick<ResourceType, 'apiVersion'>): boolean {
  const { group } = splitApiVersion(apiVersion);
  return !group.includes('.') || /^[^.]+(?:\.authorization)?\.k8s\.io$/.test(group);
}
