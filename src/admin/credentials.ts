// An installation's credentials, and the three Secrets that hold them.
import type { AdminApi } from '../cluster/admin-api.ts';
import { hashOf } from '../kit/base/hash.ts';
import { type Secret, secrets } from '../kit/kube/resources.ts';
import { labelled } from '../manifests/index.ts';
import { CA_SECRET, TLS_SECRET, TOKEN_SECRET } from '../manifests/target.ts';
import type { KeyPair } from '../pki/certificates.ts';

/** Text that is missing from a Secret is empty here. */
export interface Credentials {
  readonly authority: KeyPair;
  /** PEM: what callers trust. Two CAs during a rotation. */
  readonly trusted: string;
  readonly serving: KeyPair;
  /** What Metacontroller presents. */
  readonly token: string;
  /** Also accepted during a rotation. */
  readonly previousToken: string;
}

export interface StoredCredentials extends Credentials {
  /** Changes with the CA and with the token, which is when Metacontroller must read them again. */
  readonly id: string;
  readonly isCertManagers: boolean;
  /** Of the Secrets that were read. */
  readonly names: { readonly tls: string; readonly token: string };
}

export async function readCredentials(
  api: AdminApi,
  namespace: string,
  given: { readonly tls?: string; readonly token?: string } = {},
): Promise<StoredCredentials> {
  const names = { tls: given.tls ?? TLS_SECRET, token: given.token ?? TOKEN_SECRET };
  const [ca, tls, tokens] = await Promise.all(
    [CA_SECRET, names.tls, names.token].map((name) => api.get(secrets, name, namespace)),
  );
  const text = (secret: Secret | undefined, key: string): string =>
    Buffer.from(secret?.data?.[key] ?? '', 'base64').toString();
  const pair = (secret: Secret | undefined): KeyPair => ({
    certificate: text(secret, 'tls.crt'),
    key: text(secret, 'tls.key'),
  });
  const [trusted, token] = [text(tls, 'ca.crt'), text(tokens, 'token').trim()];
  return {
    authority: pair(ca),
    names,
    trusted,
    serving: pair(tls),
    token,
    previousToken: text(tokens, 'previous').trim(),
    // More people can read the id than the Secret, whose uid keeps them from testing guesses at the token.
    id: hashOf([trusted, token, tokens?.metadata.uid]).slice(0, 12),
    isCertManagers: tls?.metadata.annotations?.['cert-manager.io/certificate-name'] !== undefined,
  };
}

export async function writeCredentials(api: AdminApi, namespace: string, credentials: Credentials): Promise<void> {
  const { authority, trusted, serving, token, previousToken } = credentials;
  const contents = {
    ...(authority.key !== '' && { [CA_SECRET]: { 'tls.crt': authority.certificate, 'tls.key': authority.key } }),
    [TLS_SECRET]: { 'ca.crt': trusted, 'tls.crt': serving.certificate, 'tls.key': serving.key },
    [TOKEN_SECRET]: { token, previous: previousToken },
  };
  for (const [name, texts] of Object.entries(contents)) {
    const data = Object.fromEntries(
      Object.entries(texts).map(([key, text]) => [key, Buffer.from(text).toString('base64')]),
    );
    await api.apply(labelled({ apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace }, data }));
  }
}
