// The review that every contestant gets: what an API server sends for `kubectl create`.
import { randomUUID } from 'node:crypto';
import { isRecord } from '#dist/kit/base/json.js';

const [group, version, kind] = ['prestooperator.k8s.io', 'v1alpha1', 'PrestoCluster'];

/** Six of its fields are left to the defaults. */
export function prestoCluster(name, namespace = 'analytics') {
  const spread = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { controller: name } } };
  return {
    apiVersion: `${group}/${version}`,
    kind,
    metadata: { name, namespace, labels: { team: 'data', 'app.kubernetes.io/instance': name } },
    spec: {
      autoscaling: { maxWorkers: 10 },
      coordinatorConfig: { resources: { requests: { cpu: '1' }, limits: { memory: '8Gi' } } },
      workerConfig: {
        resources: { requests: { cpu: '4' }, limits: { memory: '16Gi' } },
        etcConfig: { 'config.properties': 'query.max-memory-per-node=5GB\nquery.max-total-memory-per-node=7GB\n' },
        nodeSelector: { 'example.com/pool': 'analytics' },
        tolerations: [{ key: 'dedicated', operator: 'Equal', value: 'analytics', effect: 'NoSchedule' }],
        affinity: {
          podAntiAffinity: {
            preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm: spread }],
          },
        },
      },
      env: [{ name: 'TZ', value: 'UTC' }],
      catalogConfig: {
        'orders.properties': 'connector.name=postgresql\nconnection-url=jdbc:postgresql://orders-db:5432/orders\n',
        'lake.properties': 'connector.name=hive-hadoop2\nhive.metastore.uri=thrift://metastore:9083\n',
      },
    },
  };
}

function fieldSet(value) {
  if (!isRecord(value)) return {};
  return { '.': {}, ...Object.fromEntries(Object.entries(value).map(([key, item]) => [`f:${key}`, fieldSet(item)])) };
}

export function prestoReview(name) {
  const { metadata, ...cluster } = prestoCluster(name);
  const managed = {
    apiVersion: cluster.apiVersion,
    fieldsType: 'FieldsV1',
    fieldsV1: { 'f:metadata': { 'f:labels': fieldSet(metadata.labels) }, 'f:spec': fieldSet(cluster.spec) },
    manager: 'kubectl-create',
    operation: 'Update',
    time: '2026-01-02T03:04:05Z',
  };
  const resource = { group, version, resource: 'prestoclusters' };
  return JSON.stringify({
    kind: 'AdmissionReview',
    apiVersion: 'admission.k8s.io/v1',
    request: {
      uid: randomUUID(),
      kind: { group, version, kind },
      resource,
      requestKind: { group, version, kind },
      requestResource: resource,
      name,
      namespace: metadata.namespace,
      operation: 'CREATE',
      userInfo: { username: 'deployer', groups: ['platform', 'system:authenticated'] },
      object: { ...cluster, metadata: { ...metadata, managedFields: [managed] } },
      oldObject: null,
      dryRun: false,
      options: { kind: 'CreateOptions', apiVersion: 'meta.k8s.io/v1', fieldManager: 'kubectl-create' },
    },
  });
}
