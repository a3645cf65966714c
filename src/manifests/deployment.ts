import { type JsonRecord, sortedEntries } from '../kit/base/json.ts';
import { withRegistryPrefix } from '../kit/contract/install-config.ts';
import { operatorsIn, type Served } from '../kit/contract/policy.ts';
import type { Container, Deployment } from '../kit/kube/resources.ts';
import { HOSTNAME_LABEL, unexpanded } from '../kit/pod/options.ts';
import { restrictedContainer, restrictedPod } from '../kit/pod/security.ts';
import { LABELS, PORTS, SERVICE_NAME, type Target, TLS_SECRET, TOKEN_SECRET } from './target.ts';

export const REPLICAS = 2;
/** What `docker build -t keelhook .` makes. */
const DEFAULT_IMAGE = 'keelhook';

/**
 * The heap gets half of the memory limit; the rest is for request bodies and Node.js itself. A larger young generation
 * costs up to 90 MiB and saves little.
 */
export const NODE_OPTIONS = '--max-old-space-size=256 --max-semi-space-size=4';

const IDS = { runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000 };
const NO_IDS = { runAsUser: undefined, runAsGroup: undefined, fsGroup: undefined };
const MOUNTS = { tls: '/etc/keelhook/tls', token: '/etc/keelhook/token' };

export function deployment(served: readonly Served[], target: Target): Deployment & JsonRecord {
  const { mountedId } = target;
  const spread = (topologyKey: string) =>
    ({ topologyKey, maxSkew: 1, whenUnsatisfiable: 'ScheduleAnyway', labelSelector: { matchLabels: LABELS } }) as const;
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: SERVICE_NAME, namespace: target.namespace },
    spec: {
      replicas: target.replicas ?? REPLICAS,
      selector: { matchLabels: LABELS },
      strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } },
      template: {
        metadata: {
          labels: LABELS,
          annotations: mountedId === undefined ? undefined : { 'keelhook/credentials': mountedId },
        },
        spec: {
          serviceAccountName: SERVICE_NAME,
          // A Service named keelhook would otherwise set variables that start with KEELHOOK_, as our flags' do.
          enableServiceLinks: false,
          imagePullSecrets: served[0]?.site.pullSecrets?.map((name) => ({ name })),
          securityContext: { ...restrictedPod(IDS), ...(served[0]?.site.runAs === 'platform' && NO_IDS) },
          topologySpreadConstraints: [HOSTNAME_LABEL, 'topology.kubernetes.io/zone'].map(spread),
          containers: [container(served, target)],
          volumes: [
            { name: 'tls', secret: { secretName: TLS_SECRET, defaultMode: 0o440 } },
            { name: 'token', secret: { secretName: TOKEN_SECRET, defaultMode: 0o440 } },
          ],
        },
      },
    },
  };
}

function container(served: readonly Served[], target: Target): Container {
  const variables = {
    KEELHOOK_CERT_DIR: MOUNTS.tls,
    KEELHOOK_TOKEN_FILE: MOUNTS.token,
    ...choices(served, target),
    NODE_OPTIONS,
  };
  const probe = (path: string): Container['livenessProbe'] => ({
    httpGet: { path, port: 'operations' },
    timeoutSeconds: 5,
  });
  return {
    name: SERVICE_NAME,
    image: target.image ?? withRegistryPrefix(DEFAULT_IMAGE, served[0]?.site.registryPrefix),
    // An image that was loaded into a local cluster cannot be pulled.
    imagePullPolicy: 'IfNotPresent',
    args: ['serve'],
    env: Object.entries(variables)
      .filter(([, value]) => value !== '')
      .map(([name, value]) => ({ name, value: unexpanded(value) })),
    ports: Object.entries(PORTS).map(([name, containerPort]) => ({ name, containerPort })),
    startupProbe: { ...probe('/readyz'), periodSeconds: 1, failureThreshold: 60 },
    readinessProbe: { ...probe('/readyz'), periodSeconds: 2 },
    livenessProbe: { ...probe('/healthz'), periodSeconds: 10 },
    // No CPU limit: throttling would show as latency in other people's writes.
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '512Mi' } },
    securityContext: { ...restrictedContainer(), readOnlyRootFilesystem: true },
    volumeMounts: Object.entries(MOUNTS).map(([name, mountPath]) => ({ name, mountPath, readOnly: true })),
  };
}

/** These variables are also the record from which `install`, `adopt` and `doctor` learn what was chosen. */
function choices(served: readonly Served[], { selected = [] }: Target): Record<string, string> {
  const { namespaces = [], registryPrefix = '', pullSecrets = [], runAs = '' } = served[0]?.site ?? {};
  const settings = operatorsIn(served).flatMap(({ definition, settings: chosen }) =>
    sortedEntries(chosen)
      .filter(([key, value]) => value !== definition.settings?.defaults[key])
      .map(([key, value]) => `${definition.name}.${key}=${String(value)}`),
  );
  return {
    KEELHOOK_OPERATORS: [...new Set(selected)].sort().join(),
    KEELHOOK_SET: [...new Set(settings)].join(),
    KEELHOOK_NAMESPACES: namespaces.join(),
    KEELHOOK_REGISTRY_PREFIX: registryPrefix,
    KEELHOOK_PULL_SECRETS: pullSecrets.join(),
    KEELHOOK_RUN_AS: runAs,
  };
}

/** The variables of an installed Deployment, as the service sees them. */
export function variablesOf(installed: Deployment): Record<string, string> {
  const { env = [] } = containerOf(installed) ?? {};
  return Object.fromEntries(env.map(({ name, value = '' }) => [name, value.replaceAll('$$', '$')]));
}

export function containerOf(installed: Deployment): Container | undefined {
  return installed.spec?.template.spec?.containers.find(({ name }) => name === SERVICE_NAME);
}
