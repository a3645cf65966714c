import { hash, timingSafeEqual, X509Certificate } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import { KeelhookError, safeMessage } from '../kit/base/errors.ts';

export interface TlsFiles {
  readonly cert: string;
  readonly key: string;
}

/** All that can change while the service runs. */
export interface Credentials {
  readonly tls: TlsFiles;
  /** Leaving the hooks open takes saying so. They are then served without TLS too. */
  readonly tokens: readonly string[] | 'none';
  /** PEM. When given, admission answers only callers whose certificate it signed. */
  readonly clientCa?: string;
}

/** Whether an Authorization header may call the hooks. */
export type BearerCheck = (authorization: string | undefined) => boolean;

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
    createSecureContext(files);
  } catch (error) {
    throw unusable(safeMessage(error));
  }
  return files;
}

/** Only the certificates: a PEM file may hold its key as well. */
export function readCertificates(path: string, what: string): string {
  const certificates = readRequiredFile(path, what).match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  if (certificates?.every(isCertificate) !== true) {
    throw new KeelhookError('InvalidConfiguration', `${path} holds no PEM certificate, or a broken one`);
  }
  return `${certificates.join('\n')}\n`;
}

function isCertificate(pem: string): boolean {
  try {
    return new X509Certificate(pem).raw.length > 0;
  } catch {
    return false;
  }
}

/** One token a line, in a file or in the files of a mounted Secret, so that two can work during a rotation. */
export function readTokens(path: string): string[] {
  const tokens = filesAt(path)
    .flatMap((file) => readRequiredFile(file, 'token file').split('\n'))
    .map((line) => line.trim())
    .filter((line) => line !== '');
  if (tokens.length === 0) throw new KeelhookError('InvalidConfiguration', `the token file ${path} is empty`);
  return tokens;
}

/** The hidden entries of a mounted Secret are the kubelet's own. */
function filesAt(path: string): string[] {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory() !== true) return [path];
  const names = readdirSync(path).filter((name) => !name.startsWith('.'));
  // Anyone who connects is handed the certificate, and its lines would pass for tokens.
  if (names.some((name) => /\.(?:crt|pem)$/.test(name))) {
    throw new KeelhookError('InvalidConfiguration', `the token directory ${path} must hold nothing but tokens`);
  }
  return names.sort().map((name) => join(path, name));
}

/** Compares digests, so that the time taken reveals neither a token's content nor its length. */
export function bearerCheck(tokens: readonly string[]): BearerCheck {
  const digest = (token: string): Buffer => hash('sha256', token, 'buffer');
  const accepted = tokens.map(digest);
  return (authorization = '') => {
    const [, presented] = /^Bearer +(.+)$/i.exec(authorization) ?? [];
    if (presented === undefined) return false;
    const candidate = digest(presented);
    return accepted.filter((token) => timingSafeEqual(token, candidate)).length > 0;
  };
}
