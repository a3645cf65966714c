import {
  cacheable,
  configMaps,
  defineOperator,
  deployments,
  horizontalPodAutoscalers,
  type Operator,
  podDisruptionBudgets,
  secrets,
  services,
} from '../../kit/index.ts';
import { podMonitors } from './children/monitor.ts';
import { withDefaults } from './defaults.ts';
import { perform, settle } from './live/node-secrets.ts';
import { observe, OBSERVE_PERMISSIONS } from './live/observe.ts';
import { plan, related } from './plan.ts';
import { checkSecrets } from './rules/secrets.ts';
import { schema, settings } from './schema.ts';
import { heldStatus } from './status.ts';
import { validate } from './validate.ts';

const operator = defineOperator({
  name: 'presto',
  resource: {
    group: 'prestooperator.k8s.io',
    version: 'v1alpha1',
    kind: 'PrestoCluster',
    plural: 'prestoclusters',
    shortNames: ['pcs'],
    description: 'A Presto or Trino coordinator and its workers.',
    columns: [
      { name: 'Workers', type: 'integer', jsonPath: '.spec.workers' },
      { name: 'Available', type: 'integer', jsonPath: '.status.availableWorkers' },
      { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
      { name: 'Reason', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].reason', priority: 1 },
      { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
    ],
    scale: {
      specReplicasPath: '.spec.workers',
      statusReplicasPath: '.status.workers',
      labelSelectorPath: '.status.selector',
    },
  },
  schema,
  settings,
  children: [configMaps, deployments, services, horizontalPodAutoscalers, podDisruptionBudgets, secrets],
  installation: (chosen) => (chosen.podMonitors ? { children: [podMonitors] } : {}),
  permissions: OBSERVE_PERMISSIONS,
  adoption: { finalizers: [] },
  kstatus: {
    stalled: ['SecretMissing', 'ConfigMapMissing', 'PodsNotCreated', 'PodFailed', 'ProgressDeadlineExceeded'],
  },
  withDefaults,
  validate,
  related,
  validateRelated: checkSecrets,
  observe,
  plan,
  perform,
  settle,
  heldStatus,
  podRoles: () => ({
    coordinator: ['spec', 'coordinatorConfig', 'podOverrides'],
    worker: ['spec', 'workerConfig', 'podOverrides'],
  }),
});

export const presto: Operator = cacheable(operator);
