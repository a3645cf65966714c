import { child, type KubeObject, resourceType } from '../../../kit/index.ts';
import { clusterLabels, labelsOf, METRICS_LOGIN_KEYS, monitorName, nodeSecretName } from '../names.ts';
import type { Settings } from '../schema.ts';
import type { Topology } from '../topology.ts';

export const podMonitors = resourceType<KubeObject & { spec: object }>(
  'monitoring.coreos.com/v1',
  'PodMonitor',
  'podmonitors',
);

export function podMonitor({ name, spec: { metrics } }: Topology, settings: Settings): KubeObject | undefined {
  const { enabled = true, labels, intervalSeconds } = metrics?.podMonitor ?? {};
  if (metrics?.enabled !== true || !enabled || !settings.podMonitors) return undefined;
  const fromSecret = (key: string): object => ({ name: nodeSecretName(name), key });
  const basicAuth = {
    username: fromSecret(METRICS_LOGIN_KEYS.username),
    password: fromSecret(METRICS_LOGIN_KEYS.password),
  };
  const apps = (['coordinator', 'worker'] as const).map((role) => labelsOf(name, role).app);
  return child(podMonitors, {
    metadata: { name: monitorName(name), labels: { ...labels, ...clusterLabels(name) } },
    spec: {
      selector: { matchLabels: clusterLabels(name), matchExpressions: [{ key: 'app', operator: 'In', values: apps }] },
      podTargetLabels: ['app', 'controller'],
      podMetricsEndpoints: [{ port: 'http', basicAuth, interval: intervalSeconds && `${intervalSeconds}s` }],
    },
  });
}
