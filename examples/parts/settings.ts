// settings: whoever installs the kind chooses the domain under which each Portal gets an Ingress, or none.
import type { V1Ingress } from '@kubernetes/client-node';
import { child, defineOperator, field, resourceType } from 'keelhook';

export const ingresses = resourceType<V1Ingress>('networking.k8s.io/v1', 'Ingress', 'ingresses');

export default defineOperator({
  name: 'portal',
  resource: { group: 'example.com', version: 'v1', kind: 'Portal', plural: 'portals', description: 'A way in.' },
  schema: {
    spec: field.block('What to expose.', {
      service: field.string('A Service with port 80.', { format: 'serviceName' }),
    }),
    status: field.block('Where it is.', { url: field.string('Its address.') }),
  },

  settings: {
    schema: field.block('For the whole installation.', {
      domain: field.string('Portals are hosts under it. Empty for none.', { pattern: /^[-.a-z0-9]*$/, maxLength: 100 }),
    }),
    defaults: { domain: '' },
  },
  // Without a domain, Metacontroller does not even watch Ingresses.
  installation: ({ domain }) => ({ children: domain === '' ? [] : [ingresses] }),

  plan({ parent: { metadata, spec }, settings }) {
    const { name, namespace } = metadata;
    if (settings.domain === '') return { children: [], status: { url: `http://${spec.service}.${namespace}.svc` } };
    const host = `${name}.${namespace}.${settings.domain}`;
    const backend = { service: { name: spec.service, port: { number: 80 } } };
    const rules = [{ host, http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }];
    return { children: [child(ingresses, { metadata: { name }, spec: { rules } })], status: { url: `http://${host}` } };
  },
});
