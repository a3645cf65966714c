import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import { KeelhookError, safeMessage } from '../kit/base/errors.ts';
import { certificatesIn, PEM_CERTIFICATE } from './certificate-checks.ts';

export interface TlsFiles {
  readonly cert: string;
  readonly key: string;
}

/** A server verifies nobody by the public roots. Without a list of its own, Node.js would parse all of them first. */
export const NO_ROOTS = { ca: [] };

export function readRequiredFile(path: string, what: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw new KeelhookError('InvalidConfiguration', `cannot read the ${what} ${path}: ${safeMessage(error)}`);
  }
}

export function readTls(directory: string): TlsFiles {
  const files = {
    cert: readRequiredFile(join(directory, 'tls.crt'), 'certificate'),
    key: readRequiredFile(join(directory, 'tls.key'), 'key'),
  };
  const unusable = (cause: string): KeelhookError =>
    new KeelhookError('InvalidConfiguration', `tls.crt and tls.key in ${directory} are not a usable pair: ${cause}`);
  // Node takes an empty file for none, and would then fail each handshake instead.
  if (files.cert.trim() === '' || files.key.trim() === '') throw unusable('one is empty');
  try {
    createSecureContext({ ...NO_ROOTS, ...files });
  } catch (error) {
    throw unusable(safeMessage(error));
  }
  return files;
}

/** Only the certificates: a PEM file may hold its key as well. */
export function readCertificates(path: string, what: string): string {
  const certificates = readRequiredFile(path, what).match(PEM_CERTIFICATE);
  if (certificates?.every((pem) => certificatesIn(pem).length > 0) !== true) {
    throw new KeelhookError('InvalidConfiguration', `${path} holds no PEM certificate, or a broken one`);
  }
  return `${certificates.join('\n')}\n`;
}
