// What stands around the Deployment.
import type { AnyObject } from '../kit/kube/objects.ts';
import { DEFAULT_NAMESPACE, LABELS, METACONTROLLER_NAMESPACE, PORTS, SERVICE_NAME, type Target } from './target.ts';

export function namespaceOf({ namespace }: Target): AnyObject {
  // Another namespace may be shared with pods that could not pass.
  const labels = namespace === DEFAULT_NAMESPACE ? { 'pod-security.kubernetes.io/enforce': 'restricted' } : undefined;
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, labels } };
}

export function service({ namespace }: Target): AnyObject {
  const ports = Object.entries(PORTS).map(([name, port]) => ({ name, port, targetPort: name }));
  return own('v1', 'Service', namespace, { selector: LABELS, ports });
}

export function disruptionBudget({ namespace }: Target): AnyObject {
  const spec = { maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow', selector: { matchLabels: LABELS } };
  return own('policy/v1', 'PodDisruptionBudget', namespace, spec);
}

/** No selector can name the API server, nor all the pods that the service dials, so only the hooks are closed. */
export function networkPolicy({ namespace, metacontrollerNamespace = METACONTROLLER_NAMESPACE }: Target): AnyObject {
  const metacontroller = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': metacontrollerNamespace } },
  };
  return own('networking.k8s.io/v1', 'NetworkPolicy', namespace, {
    podSelector: { matchLabels: LABELS },
    policyTypes: ['Ingress'],
    ingress: [
      { ports: [{ port: PORTS.admission }, { port: PORTS.operations }] },
      { ports: [{ port: PORTS.hooks }], from: [metacontroller] },
    ],
  });
}

function own(apiVersion: string, kind: string, namespace: string, spec: object): AnyObject {
  return { apiVersion, kind, metadata: { name: SERVICE_NAME, namespace }, spec };
}
