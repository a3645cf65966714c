// A plan cannot draw random numbers. It asks for them with an effect, and `settle` puts them into the nodes' Secret.
import { createPrivateKey } from 'node:crypto';
import { child, type ObjectSet, type Secret, secrets } from '../../../kit/index.ts';
import { workerRules } from '../config/access-rules.ts';
import {
  clusterLabels,
  KEYSTORE_KEY,
  METRICS_LOGIN_KEYS,
  METRICS_USER,
  NODE_SECRET_KEYS,
  nodeSecretName,
  tlsSecretName,
  WORKER_RULES_KEY,
} from '../names.ts';
import type { Topology } from '../topology.ts';

export type NodeSecrets = Readonly<Record<keyof typeof NODE_SECRET_KEYS, string>>;

export const TLS_KEYS = ['tls.key', 'tls.crt'] as const;

export function secretText(secret: Secret | undefined, key: string): string | undefined {
  const data = secret?.data ?? {};
  return Object.hasOwn(data, key) ? Buffer.from(data[key] ?? '', 'base64').toString() : undefined;
}

/** They go into a header and a regular expression, so anything but a long run of letters and digits counts as missing. */
export function nodeSecretsOf(cluster: string, children: ObjectSet): NodeSecrets | undefined {
  const secret = children.get(secrets, nodeSecretName(cluster));
  const [sharedSecret = '', shutdownUser = ''] = [NODE_SECRET_KEYS.sharedSecret, NODE_SECRET_KEYS.shutdownUser].map(
    (key) => secretText(secret, key),
  );
  const isSound = [sharedSecret, shutdownUser].every((value) => /^[\da-z]{32,}$/i.test(value));
  return isSound ? { sharedSecret, shutdownUser } : undefined;
}

function secretOf(name: string, cluster: string, texts: Readonly<Record<string, string>> | undefined): Secret {
  const encoded = Object.entries(texts ?? {}).map(
    ([key, text]) => [key, Buffer.from(text).toString('base64')] as const,
  );
  return child(secrets, {
    metadata: { name, labels: clusterLabels(cluster) },
    data: texts && Object.fromEntries(encoded),
  });
}

export function nodeSecret({ name, spec }: Topology, values: NodeSecrets | undefined): Secret {
  // A PodMonitor takes a login only from a Secret, and over HTTP Trino takes only an empty password.
  const login = { [METRICS_LOGIN_KEYS.username]: METRICS_USER, [METRICS_LOGIN_KEYS.password]: '' };
  const texts = values && {
    [NODE_SECRET_KEYS.sharedSecret]: values.sharedSecret,
    [NODE_SECRET_KEYS.shutdownUser]: values.shutdownUser,
    [WORKER_RULES_KEY]: workerRules(spec, values.shutdownUser),
    ...(spec.metrics?.enabled === true && login),
  };
  return secretOf(nodeSecretName(name), name, texts);
}

/** The server wants the key and the certificate in one file. Joined in the pod, they would miss each renewal. */
export function keystoreSecret({ name, spec }: Topology, related: ObjectSet): Secret | undefined {
  if (spec.tls === undefined) return undefined;
  const source = related.get(secrets, spec.tls.secretName);
  const [key, certificate] = TLS_KEYS.map((file) => secretText(source, file));
  const isWhole = key !== undefined && certificate !== undefined;
  return secretOf(
    tlsSecretName(name),
    name,
    isWhole ? { [KEYSTORE_KEY]: `${asPkcs8(key)}\n${certificate}` } : undefined,
  );
}

/** PrestoDB reads only this form, and cert-manager writes PKCS #1. A key that cannot be read is left to the server. */
function asPkcs8(key: string): string {
  try {
    return createPrivateKey(key).export({ type: 'pkcs8', format: 'pem' }).toString();
  } catch {
    return key;
  }
}
