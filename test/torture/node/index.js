// A stand-in for a node, its kubelet and the cluster's network. Containers run exactly as their pods are rendered.
import { join } from 'node:path';
import { Images } from './images.js';
import { Network } from './network.js';
import { NODE_NAME } from './pod.js';
import { Services } from './services.js';
import { Shell } from './shell.js';
import { Store } from './store.js';
import { Tenant } from './tenant.js';

export class Node {
  shell = new Shell();
  network = new Network(this.shell);
  store = new Store();
  services = new Services(this.store);
  #tenants = new Map();

  constructor(directory) {
    this.directory = directory;
    this.images = new Images(join(directory, 'images'));
  }

  /** The network must have been started first, since the control plane needs its loopback. */
  async join(api) {
    this.api = api;
    const handlers = {
      Pod: 'onPod',
      PersistentVolumeClaim: 'onClaim',
      ConfigMap: 'onSourceOfFiles',
      Secret: 'onSourceOfFiles',
    };
    for (const [kind, handler] of Object.entries(handlers))
      this.store.on(kind, (object, isGone) => this.#tenants.get(object.metadata.namespace)?.[handler](object, isGone));
    await api.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: NODE_NAME } });
    await this.store.start(api);
    await this.services.serveDns();
  }

  /** Runs the pods of a namespace from now on. */
  admit(namespace, logs, note) {
    this.#tenants.set(namespace, new Tenant(this, namespace, logs, note));
    return this.#tenants.get(namespace);
  }

  /** Later pods of the namespace stay Pending. */
  async evict(namespace) {
    const tenant = this.#tenants.get(namespace);
    this.#tenants.delete(namespace);
    await tenant.close();
  }
}
