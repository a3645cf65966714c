import {
  configMaps,
  defineOperator,
  jobs,
  type Operator,
  persistentVolumeClaims,
  persistentVolumes,
  podDisruptionBudgets,
  pods,
  secrets,
  services,
  statefulSets,
} from '../../kit/index.ts';
import { BACKUP_PERMISSIONS, relatedBackups, withBackups } from './backup/cluster.ts';
import { checkUserConfig } from './config/user-config-rules.ts';
import { wantedSentinels, withDefaults } from './defaults.ts';
import { gauges } from './gauges.ts';
import { observe } from './live/observe.ts';
import { perform } from './live/perform.ts';
import { clusterLabels, userConfigName } from './names.ts';
import { plan } from './replication/plan.ts';
import { schema, settings } from './schema.ts';
import { settle } from './settle.ts';
import { secretsNamedIn } from './shared/access.ts';
import { podMonitors } from './shared/metrics.ts';
import { KSTATUS } from './shared/reasons.ts';
import { observeShards } from './sharding/live/observe.ts';
import { planShards } from './sharding/plan.ts';
import { validate } from './validate.ts';

const MODES = { replica: { observe, plan }, cluster: { observe: observeShards, plan: planShards } };

export const redis: Operator = defineOperator({
  name: 'redis',
  resource: {
    group: 'anywhy.github.io',
    version: 'v1alpha1',
    kind: 'RedisCluster',
    plural: 'redisclusters',
    shortNames: ['redis'],
    description: 'A Redis master with its replicas and optionally Sentinel, or a sharded Redis Cluster.',
    columns: [
      { name: 'Replicas', type: 'integer', jsonPath: '.spec.redis.replicas' },
      { name: 'Master', type: 'string', jsonPath: '.status.redis.masters[0]' },
      { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
      { name: 'Phase', type: 'string', jsonPath: '.status.redis.phase' },
      { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
    ],
    scale: {
      specReplicasPath: '.spec.redis.replicas',
      statusReplicasPath: '.status.replicas',
      labelSelectorPath: '.status.selector',
    },
  },
  schema,
  settings,
  children: [configMaps, secrets, services, statefulSets, podDisruptionBudgets, jobs],
  installation: (chosen) => (chosen.podMonitors ? { children: [podMonitors] } : {}),
  permissions: [
    { resource: pods, verbs: ['get', 'list', 'patch', 'delete'] },
    { resource: statefulSets, verbs: ['get', 'list'] },
    { resource: persistentVolumeClaims, verbs: ['get', 'patch'] },
    { resource: persistentVolumes, verbs: ['get', 'patch'] },
    ...BACKUP_PERMISSIONS,
  ],
  // A parked master waits for a sync, and even a short outage can run the backoff up to minutes.
  // A settled plan asks for no sync of its own, which Metacontroller would add to these.
  resyncPeriodSeconds: 10,
  kstatus: KSTATUS,
  withDefaults,
  validate,
  related: ({ metadata: { name }, spec }) => [
    { resource: pods, labels: clusterLabels(name) },
    // Claims are found by name: older ones carry other labels, and scaling in leaves some behind.
    { resource: persistentVolumeClaims, all: true },
    { resource: configMaps, names: [userConfigName(name)] },
    { resource: secrets, names: secretsNamedIn(spec) },
    ...relatedBackups(name, spec),
  ],
  validateRelated: checkUserConfig,
  observe: (input, live) => MODES[input.parent.spec.mode].observe(input, live),
  plan: (input) => withBackups(input, MODES[input.parent.spec.mode].plan(input)),
  perform,
  settle,
  gauges,
  podRoles: ({ spec }) => ({
    redis: spec.redis.replicas > 0 ? ['spec', 'redis', 'podOverrides'] : undefined,
    sentinel: wantedSentinels(spec) > 0 ? ['spec', 'sentinel', 'podOverrides'] : undefined,
  }),
});
