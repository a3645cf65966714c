import { Agent } from 'node:https';
import { createInterface } from 'node:readline';
import { call, open } from '../service/https.js';

/** A plain client for the lab's API server. A type is anything with `apiVersion`, and `kind` or `resource`. */
export class Api {
  #discovery = new Map();

  constructor({ server, ca, token }) {
    this.server = server;
    // Idle connections end here first. The server could close one just as it is used again.
    this.options = {
      agent: new Agent({ ca, keepAlive: true, timeout: 30_000 }),
      headers: { authorization: `Bearer ${token}` },
    };
  }

  close() {
    this.options.agent.destroy();
  }

  /** Throws an error with the answer's `status` for anything but success. */
  async send(method, path, body, contentType = 'application/json') {
    const headers = { ...this.options.headers, 'content-type': contentType };
    const {
      status,
      text,
      headers: answer,
    } = await call(this.server + path, { ...this.options, method, body, headers });
    if (status >= 300) throw Object.assign(new Error(`${method} ${path}: ${status} ${text}`), { status });
    this.lastWarnings = answer.warning;
    return JSON.parse(text);
  }

  /** The kind and plural of a type, as the server knows it. */
  async resolve({ apiVersion, kind, resource }) {
    const root = `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
    const find = () =>
      this.#discovery.get(apiVersion)?.find((known) => (resource ? known.name === resource : known.kind === kind));
    if (!find()) this.#discovery.set(apiVersion, (await this.send('GET', root)).resources);
    const found = find();
    if (!found) throw new Error(`${apiVersion} serves no ${resource ?? kind}`);
    return { apiVersion, root, kind: found.kind, plural: found.name, namespaced: found.namespaced };
  }

  async path(type, namespace, name) {
    const { root, plural, namespaced } = await this.resolve(type);
    return [root, namespaced && namespace && `namespaces/${namespace}`, plural, name].filter(Boolean).join('/');
  }

  pathOf(object) {
    return this.path(object, object.metadata.namespace, object.metadata.name);
  }

  /** `undefined` when there is none. */
  async get(type, namespace, name) {
    return this.send('GET', await this.path(type, namespace, name)).catch(ignore(404));
  }

  reread(object) {
    return this.get(object, object.metadata.namespace, object.metadata.name);
  }

  async list(type, namespace) {
    return (await this.#list(type, namespace)).items;
  }

  async #list(type, namespace) {
    const { apiVersion, kind } = await this.resolve(type);
    const { items, metadata } = await this.send('GET', await this.path(type, namespace));
    return { metadata, items: items.map((item) => ({ apiVersion, kind, ...item })) };
  }

  async create(object, query = '') {
    return this.send('POST', (await this.path(object, object.metadata.namespace)) + query, object);
  }

  async update(object, suffix = '') {
    return this.send('PUT', (await this.pathOf(object)) + suffix, object);
  }

  async patch(object, change, suffix = '') {
    return this.send('PATCH', (await this.pathOf(object)) + suffix, change, 'application/merge-patch+json');
  }

  async delete(object, options = {}) {
    return this.send('DELETE', await this.pathOf(object), { propagationPolicy: 'Background', ...options });
  }

  /**
   * A cache of a type in all namespaces, by uid, that a watch keeps current until `signal` aborts.
   * `onChange` gets the object and the type of its event, or nothing after a new list.
   */
  async mirror(type, signal, onChange) {
    const cache = new Map();
    const relist = async () => {
      const { items, metadata } = await this.#list(type);
      cache.clear();
      for (const item of items) cache.set(item.metadata.uid, item);
      onChange();
      return metadata.resourceVersion;
    };
    const watch = async (version) => {
      const url = `${this.server}${await this.path(type)}?watch=1&resourceVersion=${version}`;
      for await (const line of createInterface({ input: await open(url, { ...this.options, signal }) })) {
        const { type: event, object } = JSON.parse(line);
        if (event === 'ERROR') return;
        if (event === 'DELETED') cache.delete(object.metadata.uid);
        else cache.set(object.metadata.uid, object);
        onChange(object, event);
      }
    };
    const follow = async (first) => {
      for (let version = first; !signal.aborted; version = await relist()) await watch(version);
    };
    follow(await relist()).catch((error) => {
      // 404: its CRD has been deleted, which Metacontroller outlives too.
      if (!signal.aborted && error.status !== 404) throw error;
    });
    return cache;
  }
}

/** For `.catch`: turns these API statuses into `undefined`. */
export function ignore(...statuses) {
  return (error) => {
    if (!statuses.includes(error.status)) throw error;
  };
}
