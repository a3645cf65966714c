import {
  cacheable,
  configMaps,
  defineOperator,
  deployments,
  jobs,
  type Operator,
  persistentVolumeClaims,
  podDisruptionBudgets,
  pods,
  services,
  statefulSets,
} from '../../kit/index.ts';
import { validateAdoption } from './adoption.ts';
import { type ConfirmGone, confirmGone } from './bookies.ts';
import { withDefaults } from './defaults.ts';
import { finalize, readWorkloads } from './finalize.ts';
import { clusterLabels } from './names.ts';
import { plan } from './plan.ts';
import { schema, settings } from './schema.ts';
import { heldStatus, STALLED_REASONS } from './status.ts';
import { topologyOf } from './topology.ts';
import { validate } from './validate.ts';

const operator = defineOperator({
  name: 'pravega',
  resource: {
    group: 'pravega.pravega.io',
    version: 'v1beta1',
    otherVersions: ['v1alpha1'],
    kind: 'PravegaCluster',
    plural: 'pravegaclusters',
    shortNames: ['pk'],
    description: 'Pravega controllers and segment stores and, as in v1alpha1, their bookies.',
    columns: [
      { name: 'Version', type: 'string', jsonPath: '.status.currentVersion' },
      { name: 'Desired Version', type: 'string', jsonPath: '.spec.version' },
      { name: 'Desired Members', type: 'integer', jsonPath: '.status.replicas' },
      { name: 'Ready Members', type: 'integer', jsonPath: '.status.readyReplicas' },
      { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
    ],
  },
  schema,
  settings,
  children: [configMaps, services, statefulSets, deployments, podDisruptionBudgets, jobs],
  permissions: [
    { resource: persistentVolumeClaims, verbs: ['delete'] },
    { resource: pods, verbs: ['get', 'delete'] },
    ...[statefulSets, deployments].map((resource) => ({ resource, verbs: ['get' as const] })),
  ],
  // A variable that the spec no longer sets would stay in force, and a second port can stop a segment store.
  adoption: { finalizers: ['cleanUpZookeeper'], exclusiveFields: ['data', 'spec.ports'] },
  // The original's finalizer is removed in the update that adds ours.
  installation: () => ({ mutateMetadataUpdates: true }),
  kstatus: { stalled: STALLED_REASONS, recovering: ['RollingBack'] },
  withDefaults,
  validate,
  validateAdoption,
  related: ({ metadata }) =>
    [pods, persistentVolumeClaims, statefulSets, deployments].map((resource) => ({
      resource,
      labels: clusterLabels(metadata.name),
    })),
  observe: readWorkloads,
  plan,
  finalize,
  perform: (effect: ConfirmGone, _input, live) => confirmGone(effect, live),
  heldStatus,
  podRoles(cluster) {
    const { bookies, segmentStores, controllers } = topologyOf(cluster);
    const roles = Object.entries({ bookie: bookies, segmentstore: segmentStores, controller: controllers });
    return Object.fromEntries(roles.map(([name, role]) => [name, role?.pathOf('PodOverrides')]));
  },
});

export const pravega: Operator = cacheable(operator);
