// Certificates from openssl, in a Secret as cert-manager writes it.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const NEW_KEY = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes'];

/** Without an `issuer`, it signs itself. */
function certificate(name, extensions, { issuer, days = 30 }) {
  const directory = mkdtempSync(join(tmpdir(), 'keelhook-certificate-'));
  const path = (file) => join(directory, file);
  try {
    if (issuer) writeFileSync(path('issuer'), issuer.cert + issuer.key);
    const args = [
      ...['req', '-x509', '-config', '/dev/null', ...NEW_KEY, '-subj', `/CN=${name}`, '-days', String(days)],
      ...['-keyout', path('key'), ...extensions.flatMap((extension) => ['-addext', extension])],
      ...(issuer ? ['-CA', path('issuer')] : []),
    ];
    const cert = execFileSync('openssl', args, { encoding: 'utf8', stdio: 'pipe' });
    return { cert, key: readFileSync(path('key'), 'utf8') };
  } finally {
    rmSync(directory, { recursive: true });
  }
}

export function authority(name = 'authority', issuer) {
  return certificate(name, ['basicConstraints=critical,CA:TRUE', 'subjectKeyIdentifier=hash'], { issuer, days: 365 });
}

/** `{ cert, key, ca }`. With no `issuer` it is its own authority, as from cert-manager's SelfSigned issuer. */
export function issue(issuer, { usages = 'serverAuth,clientAuth', days } = {}) {
  const keyId = `authorityKeyIdentifier=${issuer ? 'keyid' : 'none'}`;
  const { cert, key } = certificate('redis', [`extendedKeyUsage=${usages}`, keyId], { issuer, days });
  return { cert, key, ca: issuer?.cert ?? cert };
}

export const tlsData = ({ cert, key, ca }) => ({ 'tls.crt': cert, 'tls.key': key, 'ca.crt': ca });
