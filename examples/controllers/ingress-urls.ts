// Publishes the URLs and the address of every Ingress in a ConfigMap, and labels those that have a plain HTTP host.
import type { V1Ingress } from '@kubernetes/client-node';
import { child, configMaps, defineDecorator, resourceType } from 'keelhook';

export default defineDecorator({
  name: 'ingress-urls',
  resource: resourceType<V1Ingress>('networking.k8s.io/v1', 'Ingress', 'ingresses'),
  children: [configMaps],
  plan({ parent: { metadata, spec, status } }) {
    const secured = (spec?.tls ?? []).flatMap(({ hosts }) => hosts ?? []);
    const hosts = (spec?.rules ?? []).flatMap(({ host }) => host ?? []);
    const urls = hosts.map((host) => `${secured.includes(host) ? 'https' : 'http'}://${host}`);
    const [balancer] = status?.loadBalancer?.ingress ?? [];
    const data = { urls: urls.join('\n'), address: balancer?.hostname ?? balancer?.ip ?? '' };
    return {
      children: [child(configMaps, { metadata: { name: `${metadata.name}-urls` }, data })],
      labels: { 'example.com/plain-http': urls.some((url) => url.startsWith('http:')) ? 'true' : null },
    };
  },
});
