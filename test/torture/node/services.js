// What the endpoints controller, kube-proxy and CoreDNS make of Services.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import packet from 'dns-packet';
import { ADDRESSES } from './network.js';

const NXDOMAIN = 3;

const isServing = ({ status }) => status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');

export class Services {
  /** Namespaces whose DNS records no longer change, with those records. */
  stale = new Map();
  #records = new Map();

  constructor(store) {
    this.store = store;
    for (const kind of ['Pod', 'Service']) store.on(kind, ({ metadata }) => this.#records.delete(metadata.namespace));
  }

  #endpoints({ metadata, spec }) {
    const selected = this.store
      .list('Pod', metadata.namespace)
      .filter(({ status }) => status.podIP !== undefined && !['Succeeded', 'Failed'].includes(status.phase))
      .filter((pod) => Object.entries(spec.selector).every(([key, value]) => pod.metadata.labels?.[key] === value));
    if (spec.publishNotReadyAddresses) return selected;
    const serving = selected.filter(isServing);
    const ready = serving.filter((pod) => pod.metadata.deletionTimestamp === undefined);
    // kube-proxy falls back on terminating pods that still serve. DNS does not.
    return ready.length > 0 || spec.clusterIP === 'None' ? ready : serving;
  }

  /** Where a new connection to a Service's cluster IP would go. */
  route(namespace, name) {
    const service = this.store.get('Service', namespace, name);
    return service && this.#endpoints(service)[0]?.status.podIP;
  }

  /** IPs by name, without the namespace. No cluster IP is routed here, so such a Service has its pods' IPs too. */
  recordsOf(namespace) {
    if (this.#records.has(namespace)) return this.#records.get(namespace);
    const records = new Map();
    for (const service of this.store.list('Service', namespace)) {
      const { name } = service.metadata;
      const pods = this.#endpoints(service);
      records.set(
        name,
        pods.map(({ status }) => status.podIP),
      );
      for (const { spec, status } of pods.filter((pod) => pod.spec.subdomain === name))
        records.set(`${spec.hostname}.${name}`, [status.podIP]);
    }
    this.#records.set(namespace, records);
    return records;
  }

  resolve(fullName) {
    const [, name, namespace] = /^(.+)\.([^.]+)\.svc\.cluster\.local$/.exec(fullName) ?? [];
    if (name === undefined) return [];
    const ips = (this.stale.get(namespace) ?? this.recordsOf(namespace)).get(name) ?? [];
    // CoreDNS shuffles its answers.
    const first = Math.floor(Math.random() * ips.length);
    return [...ips.slice(first), ...ips.slice(0, first)];
  }

  async serveDns() {
    const socket = createSocket('udp4').bind(53, ADDRESSES.dns);
    // A reply over a link that is cut fails to be sent.
    socket.on('error', () => {});
    socket.on('message', (message, { address, port }) => {
      const { id, questions } = packet.decode(message);
      const [{ name, type }] = questions;
      const ips = this.resolve(name.toLowerCase());
      const answers = type === 'A' ? ips.map((data) => ({ type, name, ttl: 5, data })) : [];
      const flags = packet.AUTHORITATIVE_ANSWER | packet.RECURSION_AVAILABLE | (ips.length === 0 ? NXDOMAIN : 0);
      socket.send(packet.encode({ type: 'response', id, flags, questions, answers }), port, address);
    });
    await once(socket, 'listening');
  }
}
