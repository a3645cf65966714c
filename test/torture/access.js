// A cluster's passwords, users and certificates: how its user changes them, and how its clients then connect.
import { X509Certificate } from 'node:crypto';
import { ignore } from '../support/lab/api.js';
import { authority, issue, tlsData } from '../support/redis/certificates.js';
import { Connection, Refusal } from './connection.js';
import { ADDRESSES } from './node/network.js';

export const SHOP = 'shop';
const REFERENCES = { default: { name: 'auth', key: 'password' }, [SHOP]: { name: 'shop-login', key: 'password' } };

export class Access {
  /** By user, every password that it has had. */
  #passwords = { default: [], [SHOP]: [] };
  #authorities = [];
  #edits = Promise.resolve();

  constructor(cluster) {
    this.cluster = cluster;
  }

  /** Creates the Secrets of a new cluster, and returns its part of the spec. */
  async create({ password, tls }) {
    if (password) await this.#newPassword('default');
    if (tls) await this.#newCertificate();
    return { passwordSecret: password ? REFERENCES.default : undefined, tls: tls ? { secretName: 'tls' } : undefined };
  }

  async #store(name, stringData) {
    const { lab, namespace } = this.cluster;
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name }, stringData };
    if (!(await lab.plane.api.create(secret).catch(ignore(409)))) await lab.plane.api.patch(secret, { stringData });
  }

  #newPassword(user) {
    const password = `secret-of-${this.cluster.namespace}-${user}-${this.#passwords[user].length}`;
    this.#passwords[user].push(password);
    return this.#store(REFERENCES[user].name, { password });
  }

  #newCertificate(isNewAuthority) {
    if (isNewAuthority || this.#authorities.length === 0) this.#authorities.push(authority());
    this.certificate = issue(this.#authorities.at(-1), { days: (this.days = (this.days ?? 29) + 1) });
    return this.#store('tls', tlsData(this.certificate));
  }

  /** Steps that are drawn for the same second keep their order. */
  #inTurn(edit) {
    const done = this.#edits.then(edit);
    this.#edits = done.catch(() => {});
    return done;
  }

  /** Adds the user or its password, or rotates that. */
  changePassword(user) {
    const spec =
      user === SHOP
        ? { users: [{ name: SHOP, passwordSecret: REFERENCES[SHOP], rules: '~* +@all -@admin' }] }
        : { passwordSecret: REFERENCES.default };
    return this.#inTurn(() => this.#newPassword(user).then(() => this.cluster.edit(spec)));
  }

  removePassword() {
    return this.#inTurn(() => this.cluster.edit({ passwordSecret: null }));
  }

  /** `null` turns it off. */
  setTls(tls) {
    return this.#inTurn(async () => {
      if (this.certificate === undefined) await this.#newCertificate();
      await this.cluster.edit({ tls: tls && { secretName: 'tls', ...tls } });
    });
  }

  renew(isNewAuthority) {
    return this.#inTurn(() => this.#newCertificate(isNewAuthority));
  }

  passwordsOf(user) {
    return this.#passwords[user];
  }

  /** What no log, status, Event or ConfigMap may hold. */
  get secrets() {
    return [...Object.values(this.#passwords).flat(), ...(this.certificate?.key.split('\n').slice(1, 2) ?? [])];
  }

  /** As the docs tell a user to move clients. */
  get clientsUseTls() {
    const { spec, status } = this.cluster.live;
    return status?.tls?.serving === true && (spec.tls !== undefined || status.tls.replication);
  }

  /** Tries each password in turn, so that writes and checks do not depend on how far a change has got. */
  connect(address, { logins = this.#passwords.default.map((password) => ['default', password]), timeoutMs } = {}) {
    const tls = address.port % 10 === 0 && { ...this.certificate, ca: this.#authorities.map(({ cert }) => cert) };
    return new Connection(address, { logins, tls, timeoutMs });
  }

  /** The port of a server or sentinel that works for as long as its pod lasts. */
  addressOf({ ip, pod }) {
    const hasTls = pod.object.spec.volumes.some(({ name }) => name === 'tls');
    return { host: ip, port: (pod.isServer ? 6379 : 26379) + Number(hasTls), localAddress: ADDRESSES.checker };
  }

  /** Resolves to the refusal, if there is one. */
  async signIn(member, ...login) {
    const connection = this.connect(this.addressOf(member), { logins: [] });
    const [reply] = await connection.send(['AUTH', ...login]).finally(() => connection.close());
    return reply instanceof Refusal ? reply : undefined;
  }

  /** How a server or sentinel differs from what the user asked for. */
  async differencesOf(member) {
    const { passwordSecret, users = [], tls, redis } = this.cluster.live.spec;
    const found = [];
    for (const user of [...(passwordSecret ? ['default'] : []), ...users.map(({ name }) => name)]) {
      if (await this.signIn(member, user, this.#passwords[user].at(-1))) found.push(`refuses the password of ${user}`);
    }
    const isOpen = (await this.signIn(member, 'default', 'a guess')) === undefined;
    if (isOpen === Boolean(passwordSecret)) found.push(isOpen ? 'takes any password' : 'still wants a password');
    for (const [name, value] of member.pod.isServer ? Object.entries(redis.config ?? {}) : []) {
      if ((await member.call('CONFIG', 'GET', name))[1] !== String(value)) found.push(`has another ${name}`);
    }
    return [...found, ...(await this.#tlsDifferencesOf(member, tls))].map((text) => `${member.name} ${text}`);
  }

  async #tlsDifferencesOf(member, tls) {
    const probe = async (port) => {
      const connection = this.connect({ ...this.addressOf(member), port: port + (member.pod.isServer ? 0 : 20000) });
      const answers = await connection.send(['PING']).then(Boolean, () => false);
      const found = answers && (connection.serialNumber ?? 'plain');
      connection.close();
      return found;
    };
    const [plain, served] = [await probe(6379), await probe(6380)];
    const isPlainWanted = tls === undefined || tls.allowPlaintext;
    const { master_port: link } = member.info ?? {};
    return [
      Boolean(plain) !== isPlainWanted && `has its plain port ${plain ? 'open' : 'closed'}`,
      served !== (tls !== undefined && new X509Certificate(this.certificate.cert).serialNumber) &&
        'has another certificate',
      !isPlainWanted && link === '6379' && 'replicates without TLS',
    ].filter(Boolean);
  }

  /** Ends the history unless every pod comes to have what the user asked for. */
  async expectApplied(seconds = 90) {
    const { cluster } = this;
    let differences = [];
    const differencesOf = (member) => this.differencesOf(member).catch(({ message }) => `${member.name}: ${message}`);
    const isApplied = async () => {
      if (!cluster.isSettled) return false;
      differences = (await Promise.all([...cluster.servers, ...cluster.sentinels].map(differencesOf))).flat();
      return differences.length === 0 || cluster.until(() => false, 1);
    };
    if (!(await cluster.until(isApplied, seconds)))
      cluster.history.fail(`the spec is not reached within ${seconds} s: ${differences.join('; ') || 'not settled'}`);
  }
}
