// related: a Worker's pods restart when the ConfigMap that it names changes.
import { child, condition, conditionsField, configMaps, defineOperator, deployments, field } from 'keelhook';
import { hashOf, hold, type PodTemplate } from 'keelhook';

export default defineOperator({
  name: 'worker',
  resource: { group: 'example.com', version: 'v1', kind: 'Worker', plural: 'workers', description: 'A worker.' },
  schema: {
    spec: field.block('What to run.', {
      image: field.string('Its image.', { format: 'image' }),
      config: field.string('A ConfigMap whose keys become variables.', { format: 'objectName' }),
    }),
    status: field.block('How it is doing.', { conditions: conditionsField }),
  },
  children: [deployments],

  related: ({ spec }) => [{ resource: configMaps, names: [spec.config] }],

  plan({ parent: { metadata, spec }, children, related }) {
    const config = related.get(configMaps, spec.config);
    if (config === undefined) {
      // An empty list would delete the pods that still run.
      const missing = condition('Configured', false, 'NotFound', `The ConfigMap ${spec.config} does not exist`);
      return { children: children.all().map(hold), status: { conditions: [missing] } };
    }
    const labels = { 'example.com/worker': metadata.uid };
    const template: PodTemplate = {
      metadata: { labels, annotations: { 'example.com/config': hashOf(config.data ?? {}) } },
      spec: { containers: [{ name: 'worker', image: spec.image, envFrom: [{ configMapRef: { name: spec.config } }] }] },
    };
    const selector = { matchLabels: labels };
    return {
      children: [child(deployments, { metadata: { name: metadata.name }, spec: { selector, template } })],
      status: { conditions: [condition('Configured', true, 'Found', `It uses the ConfigMap ${spec.config}`)] },
    };
  },
});
