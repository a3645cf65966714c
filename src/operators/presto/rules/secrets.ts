// What the user's Secrets hold. No message repeats any of it.
import { listBriefly, type ObjectSet, secrets, warning } from '../../../kit/index.ts';
import { secretText, TLS_KEYS } from '../children/secrets.ts';
import type { PrestoCluster } from '../defaults.ts';
import { passwordReferences } from '../references.ts';

type Warning = ReturnType<typeof warning>;

/** bcrypt of cost 8 or more, as `htpasswd -B` writes it, or PBKDF2 as iterations:salt:hash. */
const PASSWORD_LINE = /^[^:]+:\s*(?:\$2y\$(?:0[89]|[1-3]\d)\$[./\w]{53}|\d{4,}:[\da-f]+:[\da-f]+)$/i;
const PEM = { 'tls.key': /-----BEGIN (?:RSA |EC )?PRIVATE KEY-----/, 'tls.crt': /-----BEGIN CERTIFICATE-----/ };

export function* checkSecrets({ spec }: PrestoCluster, related: ObjectSet): Iterable<Warning> {
  for (const { name, key } of passwordReferences(spec)) {
    const lines = (secretText(related.get(secrets, name), key) ?? '').split(/\r\n?|\n/).map((line) => line.trim());
    const bad = lines.flatMap((line, index) => (line === '' || PASSWORD_LINE.test(line) ? [] : index + 1));
    if (bad.length === 0) continue;
    const message = `line ${listBriefly(bad)} of ${key} is not user:hash, so nobody can sign in; use htpasswd -B -C 10`;
    yield warning(['spec', 'authentication', 'passwordSecret'], message, 'AvailabilityRisk');
  }
  for (const key of TLS_KEYS) {
    const text = spec.tls && secretText(related.get(secrets, spec.tls.secretName), key);
    if (text === undefined || PEM[key].test(text)) continue;
    yield warning(['spec', 'tls', 'secretName'], `${key} is not in PEM form, or is encrypted`, 'MayNotStart');
  }
}
