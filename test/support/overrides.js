// Every role of every kind that has pods, and overrides to try on them.
import { replacedAt } from '#dist/kit/base/json.js';
import { operators } from '#dist/operators/index.js';
import { hazelcast } from './hazelcast/index.js';
import { alpha, beta } from './pravega/index.js';
import { prestoCluster } from './presto/index.js';
import { redisCluster } from './redis/index.js';

export const operatorOf = ({ kind }) => operators.find(({ type }) => type.kind === kind);

const redis = redisCluster({ redis: { replicas: 3 }, sentinel: { replicas: 3 } });
const pravega = beta({ version: '0.12.0', bookkeeperUri: 'bookies:3181' });

/** `main` is the name of the role's own container, by which its workload is found. */
export const ROLES = [
  [redis, 'redis', 'redis.podOverrides'],
  [redis, 'sentinel', 'sentinel.podOverrides'],
  [hazelcast(), 'hazelcast', 'podOverrides'],
  [prestoCluster(), 'presto-coordinator', 'coordinatorConfig.podOverrides'],
  [prestoCluster(), 'presto-worker', 'workerConfig.podOverrides'],
  [pravega, 'pravega-controller', 'pravega.controllerPodOverrides'],
  [pravega, 'pravega-segmentstore', 'pravega.segmentStorePodOverrides'],
  [alpha({ version: '0.6.1' }), 'bookie', 'bookkeeper.podOverrides'],
].map(([manifest, main, field]) => ({
  manifest,
  main,
  field: `spec.${field}`,
  operator: operatorOf(manifest),
  with: (overrides, base = manifest) => replacedAt(base, ['spec', ...field.split('.')], overrides),
  workloadIn: (children) => children.find(({ spec }) => spec?.template?.spec.containers[0].name === main),
}));

export const roleOf = (main) => ROLES.find((role) => role.main === main);

export const SPREAD = { maxSkew: 1, topologyKey: 'topology.kubernetes.io/zone', whenUnsatisfiable: 'ScheduleAnyway' };

/** A sidecar that passes Pod Security `restricted`. */
export const sidecar = (fields) => ({
  name: 'logs',
  image: 'registry.example.com/logs:1',
  securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  ...fields,
});

const token = { serviceAccountToken: { path: 'token', audience: 'vault' } };
const items = [
  { path: 'name', fieldRef: { fieldPath: 'metadata.name' } },
  { path: 'cpu', resourceFieldRef: { containerName: 'logs', resource: 'limits.cpu' } },
];

/** Overrides that every role admits, for generated manifests. They use what the API server respells or defaults. */
export const SAMPLE_OVERRIDES = [
  { metadata: { labels: { team: 'web', tier: 1 }, annotations: { 'example.com/scrape': true } } },
  { spec: { topologySpreadConstraints: [SPREAD], priorityClassName: 'high', serviceAccountName: 'own' } },
  { spec: { securityContext: { $patch: 'replace', runAsNonRoot: true }, tolerations: [{ operator: 'Exists' }] } },
  {
    spec: {
      containers: [
        sidecar({
          env: [{ name: 'LEVEL', value: 3 }],
          ports: [{ name: 'logs', containerPort: 2020, hostPort: 0 }],
          resources: { limits: { cpu: 0.5, memory: '1024Mi' } },
          readinessProbe: { httpGet: { port: 'logs' }, initialDelaySeconds: 0 },
          volumeMounts: [{ name: 'identity', mountPath: '/identity', readOnly: false }],
        }),
      ],
      volumes: [{ name: 'identity', projected: { sources: [token, { downwardAPI: { items } }] } }],
    },
  },
];

/** For the options of one Service. `first` keeps its node ports apart from those of another. */
export const nodePortsFrom = (first) => [first, first + 10, first + 20];
