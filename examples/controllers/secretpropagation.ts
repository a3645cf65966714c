// Copies one Secret into every namespace that has certain labels. Whoever may create this kind can read any Secret.
import type { V1Namespace } from '@kubernetes/client-node';
import { child, condition, conditionsField, defineOperator, field, hold, resourceType, secrets } from 'keelhook';

const namespaces = resourceType<V1Namespace>('v1', 'Namespace', 'namespaces', 'Cluster');

export default defineOperator({
  name: 'secretpropagation',
  resource: {
    group: 'example.com',
    version: 'v1',
    kind: 'SecretPropagation',
    plural: 'secretpropagations',
    scope: 'Cluster',
    description: 'Copies of a Secret.',
  },
  schema: {
    spec: field.block('What to copy, and where.', {
      source: field.block('The Secret.', {
        namespace: field.string('Its namespace.', { format: 'dnsLabel' }),
        name: field.string('Its name, and that of the copies.', { format: 'objectName' }),
      }),
      namespaceLabels: field.map(
        'The labels of the namespaces that get a copy. With none, no namespace does.',
        field.string('A value.', { format: 'labelValue' }),
        'labelKey',
      ),
    }),
    status: field.block('The copies.', { conditions: conditionsField }),
  },
  children: [secrets],
  related: ({ spec: { source, namespaceLabels } }) => [
    { resource: secrets, namespace: source.namespace, names: [source.name] },
    { resource: namespaces, labels: namespaceLabels },
  ],
  plan({ parent, children, related }) {
    const { name, namespace: home } = parent.spec.source;
    const source = related.get(secrets, name, home);
    if (source === undefined) {
      const missing = condition('Ready', false, 'SourceMissing', `Secret ${home}/${name} does not exist`);
      return { children: children.all().map(hold), status: { conditions: [missing] } };
    }
    const { type = 'Opaque', data } = source;
    const copies = related
      .list(namespaces)
      .filter(({ metadata }) => metadata.name !== home && metadata.deletionTimestamp === undefined)
      .map(({ metadata }) => child(secrets, { metadata: { name, namespace: metadata.name }, type, data }));
    const made = copies.filter((copy) => children.find(copy)?.type === type).length;
    const ready = condition('Ready', made === copies.length, 'Copies', `${made} of ${copies.length} exist`);
    return {
      // The type cannot be updated, so a copy of another type goes first.
      children: copies.filter((copy) => (children.find(copy)?.type ?? type) === type),
      status: { conditions: [ready] },
    };
  },
});
