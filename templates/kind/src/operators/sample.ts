import { child, condition, conditionsField, defineOperator, field, formats, isFloatingImage, problem } from 'keelhook';
import { deployments, isStatusCurrent, restrictedContainer, restrictedPod, services, warning } from 'keelhook';
import type { PodTemplate } from 'keelhook';

export default defineOperator({
  name: 'sample',
  resource: {
    group: 'example.com',
    version: 'v1',
    kind: 'Sample',
    plural: 'samples',
    description: 'Servers behind a Service.',
    columns: [{ name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' }],
  },
  schema: {
    spec: field.block('What to run.', {
      image: field.string('An image that listens on port 8080.', { format: 'image' }),
      ...field.optional({
        replicas: field.integer('How many servers to run. 2 by default.', 0, 20),
      }),
    }),
    status: field.block('How the servers are doing.', { conditions: conditionsField }),
  },
  children: [deployments, services],

  // What this adds is stored in the user's object, so add only constants.
  withDefaults: (object) => ({ ...object, spec: { replicas: 2, ...object.spec } }),

  *validate({ metadata, spec }) {
    if (!formats.serviceName.test(metadata.name)) yield problem(['metadata', 'name'], 'must suit a Service');
    if (isFloatingImage(spec.image)) yield warning(['spec', 'image'], 'has no version, so a restart can change it');
  },

  // Returns all that should exist: a child that it leaves out is deleted. No I/O, clock or randomness.
  plan({ parent, children }) {
    const { name } = parent.metadata;
    const { image, replicas } = parent.spec;
    const labels = { 'example.com/sample': name };
    const template: PodTemplate = {
      metadata: { labels },
      spec: {
        containers: [{ name: 'server', image, securityContext: restrictedContainer() }],
        securityContext: restrictedPod({ runAsUser: 101 }),
      },
    };
    const running = children.get(deployments, name);
    const ready = running && isStatusCurrent(running) ? (running.status?.readyReplicas ?? 0) : 0;
    return {
      children: [
        child(deployments, { metadata: { name }, spec: { replicas, selector: { matchLabels: labels }, template } }),
        child(services, { metadata: { name }, spec: { selector: labels, ports: [{ port: 80, targetPort: 8080 }] } }),
      ],
      status: { conditions: [condition('Ready', ready >= replicas, 'Servers', `${ready} of ${replicas} are ready`)] },
    };
  },
});
