import { child, condition, conditionsField, defineOperator, field, problem } from 'keelhook';
import { configMaps, deployments, restrictedContainer, restrictedPod, services } from 'keelhook';

export default defineOperator({
  name: 'website',
  resource: { group: 'example.com', version: 'v1', kind: 'Website', plural: 'websites', description: 'A static site.' },
  schema: {
    spec: field.block('What to serve.', {
      pages: field.map('The pages, by file name.', field.string('Its content.'), 'fileName'),
      ...field.optional({ replicas: field.integer('How many servers to run. 2 by default.', 0, 20) }),
    }),
    status: field.block('How the site is doing.', { conditions: conditionsField }),
  },
  children: [configMaps, deployments, services],

  withDefaults: (site) => ({ ...site, spec: { replicas: 2, ...site.spec } }),

  *validate({ metadata, spec }) {
    if (!/^[a-z][-a-z0-9]{0,62}$/.test(metadata.name)) yield problem(['metadata', 'name'], 'must suit a Service');
    if (!('index.html' in spec.pages)) yield problem(['spec', 'pages'], 'must include index.html');
  },

  plan({ parent, children }) {
    const { name } = parent.metadata;
    const { pages, replicas } = parent.spec;
    const labels = { 'example.com/website': name };
    const server = {
      name: 'nginx',
      image: 'nginxinc/nginx-unprivileged:1.28',
      volumeMounts: [{ name: 'pages', mountPath: '/usr/share/nginx/html' }],
      securityContext: restrictedContainer(),
    };
    const volumes = [{ name: 'pages', configMap: { name } }];
    const pod = { containers: [server], volumes, securityContext: restrictedPod({ runAsUser: 101 }) };
    const template = { metadata: { labels }, spec: pod };
    const ready = children.get(deployments, name)?.status?.readyReplicas ?? 0;
    return {
      children: [
        child(configMaps, { metadata: { name }, data: pages }),
        child(deployments, { metadata: { name }, spec: { replicas, selector: { matchLabels: labels }, template } }),
        child(services, { metadata: { name }, spec: { selector: labels, ports: [{ port: 80, targetPort: 8080 }] } }),
      ],
      status: { conditions: [condition('Ready', ready >= replicas, 'Servers', `${ready} of ${replicas} are ready`)] },
    };
  },
});
