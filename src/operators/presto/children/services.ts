import { child, type ClientService, type Service, services, withServiceOptions } from '../../../kit/index.ts';
import { listenersOf } from '../config/listener.ts';
import { labelsOf } from '../names.ts';
import type { Topology } from '../topology.ts';

/** The one for clients and, where that has no HTTP port, one for the workers. */
export function servicesOf(topology: Topology): Service[] {
  const { name, spec, discoveryHost, coordinator } = topology;
  const forClients = withServiceOptions(ownService(topology), spec.service);
  if (discoveryHost === name) return [forClients];
  return [forClients, serviceOf(topology, discoveryHost, 'ClusterIP', [['http', coordinator.listener.port]])];
}

export function clientService(topology: Topology): ClientService {
  return { service: ownService(topology), options: topology.spec.service, path: ['spec', 'service'] };
}

function ownService(topology: Topology): Service {
  const { name, spec, coordinator, clientListener } = topology;
  if (spec.tls !== undefined) return serviceOf(topology, name, spec.serviceType, [['https', clientListener.port]]);
  const ports = [...new Set(listenersOf(coordinator.config).map(({ port }) => port))];
  // Ingresses refer to the first by name, so it is `http` even when only HTTPS is on.
  const named = ports.map((port, index): NamedPort => [index === 0 ? 'http' : 'https', port]);
  return serviceOf(topology, name, spec.serviceType, named);
}

type NamedPort = readonly [name: string, port: number];

function serviceOf({ name: cluster }: Topology, name: string, type: string, ports: readonly NamedPort[]): Service {
  return child(services, {
    metadata: { name, labels: labelsOf(cluster, 'coordinator-service') },
    spec: {
      type,
      selector: labelsOf(cluster, 'coordinator'),
      ports: ports.map(([portName, port]) => ({ name: portName, protocol: 'TCP', port, targetPort: port })),
    },
  });
}
