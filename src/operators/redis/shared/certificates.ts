// Judges a certificate before any pod gets it: one that a sentinel cannot load, or that peers reject, stops the cluster.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';

/** In PEM form. `cert` is the certificate, and then any intermediate ones. */
export interface Credentials {
  readonly cert: string;
  readonly key: string;
  readonly ca: string;
}

const PURPOSES = { 'server auth': '1.3.6.1.5.5.7.3.1', 'client auth': '1.3.6.1.5.5.7.3.2' };
const AUTHORITY_KEY_ID = Buffer.from('0603551d23', 'hex');
const MAX_CHAIN = 8;

/** Empty if any is damaged. */
function certificatesIn(pem: string): X509Certificate[] {
  try {
    const blocks = pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
    return blocks.map((block) => new X509Certificate(block));
  } catch {
    return [];
  }
}

const isValidAt = ({ validFrom, validTo }: X509Certificate, now: Date): boolean =>
  new Date(validFrom) <= now && now < new Date(validTo);

const isSignedBy = (certificate: X509Certificate, issuer: X509Certificate): boolean =>
  certificate.issuer === issuer.subject && certificate.verify(issuer.publicKey);

/** The root in `ca` to which `cert` leads, through certificates that are all valid now. */
export function rootOf({ cert, ca }: Pick<Credentials, 'cert' | 'ca'>, now: Date): X509Certificate | undefined {
  const [chain, trusted] = [certificatesIn(cert), certificatesIn(ca)];
  const issuers = [...trusted, ...chain].filter((issuer) => issuer.ca && isValidAt(issuer, now));
  const climb = (link: X509Certificate | undefined, depth: number): X509Certificate | undefined => {
    if (link === undefined || depth > MAX_CHAIN || !isValidAt(link, now)) return undefined;
    if (isSignedBy(link, link)) return trusted.find(({ raw }) => raw.equals(link.raw));
    return climb(
      issuers.find((issuer) => isSignedBy(link, issuer)),
      depth + 1,
    );
  };
  return climb(chain[0], 0);
}

export function expiryOf({ cert }: Credentials): Date | undefined {
  const [leaf] = certificatesIn(cert);
  return leaf && new Date(leaf.validTo);
}

/** Whether one bundle can vouch for both. OpenSSL tells two roots of one name apart only by the id of their key. */
export function canBeTrustedTogether(a: Credentials, b: Credentials, now: Date): boolean {
  const namesItsIssuersKey = ({ cert }: Credentials): boolean =>
    certificatesIn(cert)[0]?.raw.includes(AUTHORITY_KEY_ID) === true;
  return rootOf(a, now)?.subject !== rootOf(b, now)?.subject || [a, b].every(namesItsIssuersKey);
}

/** Why pods cannot use them. With `isClient`, they also present the certificate to each other. */
export function faultOf(credentials: Credentials, isClient: boolean, now: Date): string | undefined {
  const [leaf] = certificatesIn(credentials.cert);
  if (leaf === undefined) return 'tls.crt holds no certificate in PEM form';
  if (certificatesIn(credentials.ca).length === 0) return 'ca.crt holds no certificate in PEM form';
  if (!isValidAt(leaf, now)) return `tls.crt is valid only from ${leaf.validFrom} to ${leaf.validTo}`;
  if (!isKeyOf(leaf, credentials)) return 'tls.key is not the key of tls.crt, is encrypted, or is too weak';
  if (rootOf(credentials, now) === undefined) return 'tls.crt does not lead to a valid root certificate in ca.crt';
  // Without the extension, a certificate serves every purpose.
  const purposes = leaf.keyUsage as string[] | undefined;
  const needed = isClient ? (['server auth', 'client auth'] as const) : (['server auth'] as const);
  const lacking = needed.find((name) => purposes?.includes(PURPOSES[name]) === false);
  return lacking && `tls.crt lacks the usage "${lacking}"`;
}

function isKeyOf(leaf: X509Certificate, { cert, key }: Credentials): boolean {
  try {
    // Level 2 is what the servers' images demand.
    createSecureContext({ cert, key, ciphers: 'DEFAULT:@SECLEVEL=2' });
    return leaf.checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}
