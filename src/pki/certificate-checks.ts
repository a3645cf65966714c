import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { KeyPair } from './certificates.ts';

const DAY_MS = 24 * 60 * 60 * 1000;
/** With fewer days left, `install` renews a certificate and `doctor` warns of it. */
export const RENEWAL_DAYS = 90;

export const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** Leaves out what cannot be parsed. */
export function certificatesIn(pem: string): X509Certificate[] {
  return (pem.match(PEM_CERTIFICATE) ?? []).flatMap((block) => {
    try {
      return [new X509Certificate(block)];
    } catch {
      return [];
    }
  });
}

/** Of the first certificate; negative once it has expired. */
export function daysLeft(pem: string, now: Date): number {
  const [certificate] = certificatesIn(pem);
  return certificate === undefined ? -Infinity : (Date.parse(certificate.validTo) - now.getTime()) / DAY_MS;
}

/** Whether a caller that trusts `bundle` accepts the signature on `chain`, which may end in intermediates. */
export function isTrusted(chain: string, bundle: string, now: Date): boolean {
  const authorities = certificatesIn(bundle).filter(({ validTo }) => new Date(validTo) > now);
  return certificatesIn(chain).some((link) => authorities.some(({ publicKey }) => link.verify(publicKey)));
}

/** Why the pair cannot serve `host`, whoever signed it and whenever it expires. */
export function servingProblem({ certificate, key }: KeyPair, host: string): string | undefined {
  const [leaf] = certificatesIn(certificate);
  if (leaf === undefined) return 'holds no certificate in tls.crt';
  if (leaf.checkHost(host, { subject: 'never' }) === undefined) return `holds a certificate that does not name ${host}`;
  try {
    if (leaf.checkPrivateKey(createPrivateKey(key))) return undefined;
  } catch {
    // An unreadable key is as wrong as another's.
  }
  return "holds a tls.key that is not its certificate's";
}
