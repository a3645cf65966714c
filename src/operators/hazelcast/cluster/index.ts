import {
  cacheable,
  defineOperator,
  type Operator,
  podDisruptionBudgets,
  pods,
  secrets,
  services,
  statefulSets,
} from '../../../kit/index.ts';
import { VISIT_PERMISSIONS } from '../members.ts';
import { API, hazelcasts, nodes, OPERATOR_NAME } from '../names.ts';
import { settings } from '../settings.ts';
import { structureKinds } from '../structures/kinds.ts';
import { withDefaults } from './defaults.ts';
import { observe } from './observe.ts';
import { finalize, plan, related } from './plan.ts';
import { schema } from './schema.ts';
import { heldStatus } from './status.ts';
import { validate } from './validate.ts';

const operator = defineOperator({
  name: OPERATOR_NAME,
  resource: {
    ...API,
    kind: hazelcasts.kind,
    plural: hazelcasts.plural,
    shortNames: ['hz'],
    description: 'A cluster of Hazelcast members.',
    columns: [
      { name: 'Status', type: 'string', jsonPath: '.status.phase' },
      { name: 'Members', type: 'string', jsonPath: '.status.hazelcastClusterStatus.readyMembers' },
      { name: 'External-Addresses', type: 'string', jsonPath: '.status.externalAddresses', priority: 1 },
      { name: 'Message', type: 'string', jsonPath: '.status.message', priority: 1 },
    ],
    scale: {
      specReplicasPath: '.spec.clusterSize',
      statusReplicasPath: '.status.clusterSize',
      labelSelectorPath: '.status.selector',
    },
  },
  schema,
  // Running without the TLS or the persistence that a manifest asks for would be worse than not running.
  holdsUnknownFields: true,
  settings,
  children: [secrets, services, statefulSets, podDisruptionBudgets],
  permissions: [
    ...VISIT_PERMISSIONS,
    { resource: pods, verbs: ['patch', 'delete'] },
    { resource: nodes, verbs: ['get'] },
    ...structureKinds.map(({ type }) => ({ resource: type, verbs: ['delete' as const] })),
  ],
  installation: ({ mode }) => (mode === 'vendor' ? { crd: false, controller: false, mutate: [], validate: [] } : {}),
  kstatus: { stalled: ['TooLarge', 'ModeChanged', 'PodFailed', 'ProgressDeadlineExceeded'] },
  withDefaults,
  validate,
  related,
  observe,
  plan,
  finalize,
  heldStatus,
  podRoles: ({ spec }) => ({ member: spec.clusterSize > 0 ? ['spec', 'podOverrides'] : undefined }),
});

export const hazelcast: Operator = cacheable(operator);
