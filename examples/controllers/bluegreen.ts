// A new template gets a ReplicaSet of its own. The Service moves over once all of its pods are available.
import type { V1ReplicaSet } from '@kubernetes/client-node';
import { child, defineOperator, field, hashOf, hold, type PodTemplate, resourceType, services } from 'keelhook';

const replicaSets = resourceType<V1ReplicaSet>('apps/v1', 'ReplicaSet', 'replicasets');
const VERSION = 'example.com/replicaset';

export default defineOperator({
  name: 'bluegreen',
  resource: {
    group: 'example.com',
    version: 'v1',
    kind: 'BlueGreenDeployment',
    plural: 'bluegreendeployments',
    description: 'Pods whose clients never see two versions at once.',
  },
  schema: {
    spec: field.block('The pods and their Service.', {
      replicas: field.integer('How many pods.', 0, 1000),
      port: field.integer('The port of the pods and of the Service.', 1, 65535),
      template: field.opaque<PodTemplate>('The pod.'),
    }),
    status: field.block('The ReplicaSets.', {
      active: field.string('The one that gets the traffic.'),
      ...field.optional({ next: field.string('The one that is starting.') }),
    }),
  },
  children: [replicaSets, services],
  plan({ parent: { metadata, spec }, children }) {
    const { replicas, port, template } = spec;
    const next = `${metadata.name}-${hashOf(template).slice(0, 8)}`;
    const replicaSet = child(replicaSets, {
      metadata: { name: next },
      spec: {
        replicas,
        selector: { matchLabels: { [VERSION]: next } },
        template: {
          ...template,
          metadata: { ...template.metadata, labels: { ...template.metadata?.labels, [VERSION]: next } },
        },
      },
    });
    const available = (name: string) => children.get(replicaSets, name)?.status?.availableReplicas ?? 0;
    const serving = children.get(services, metadata.name)?.spec?.selector?.[VERSION] ?? next;
    const active = available(next) >= replicas || available(serving) === 0 ? next : serving;
    const service = child(services, {
      metadata: { name: metadata.name },
      spec: { selector: { [VERSION]: active }, ports: [{ port }] },
    });
    // The old pods stay until the Service is seen to have left them.
    const old = serving === next ? undefined : children.get(replicaSets, serving);
    return {
      children: [replicaSet, service, ...(old ? [hold(old)] : [])],
      status: { active: serving, next: serving === next ? undefined : next },
    };
  },
});
