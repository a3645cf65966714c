// Gives each labelled CRD a ClusterRole that reads its resources. Parent and child are both cluster-scoped.
import type { V1ClusterRole, V1CustomResourceDefinition } from '@kubernetes/client-node';
import { child, defineDecorator, resourceType } from 'keelhook';

const crds = resourceType<V1CustomResourceDefinition>(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  'customresourcedefinitions',
  'Cluster',
);
const roles = resourceType<V1ClusterRole>('rbac.authorization.k8s.io/v1', 'ClusterRole', 'clusterroles', 'Cluster');

export default defineDecorator({
  name: 'crd-roles',
  resource: crds,
  labelSelector: { matchLabels: { 'example.com/reader-role': 'true' } },
  children: [roles],
  plan: ({ parent: { metadata, spec } }) => ({
    children: [
      child(roles, {
        metadata: { name: `${metadata.name}:reader` },
        rules: [{ apiGroups: [spec.group], resources: [spec.names.plural], verbs: ['get', 'list', 'watch'] }],
      }),
    ],
  }),
  finalize: ({ children }) => ({ children: [], finalized: children.all().length === 0 }),
});
