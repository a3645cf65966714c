import { createHash, timingSafeEqual } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import { KeelhookError, safeMessage } from '../kit/errors.ts';

export interface TlsFiles {
  readonly cert: string;
  readonly key: string;
}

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

/** One token a line, so that the old and the new one both work during a rotation. */
export function readTokens(path: string): string[] {
  const tokens = readRequiredFile(path, 'token file')
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line !== '');
  if (tokens.length === 0) throw new KeelhookError('InvalidConfiguration', `the token file ${path} is empty`);
  return tokens;
}

/** Compares digests, so that the time taken reveals neither a token's content nor its length. */
export function bearerCheck(tokens: readonly string[]): (authorization: string | undefined) => boolean {
  const digest = (token: string): Buffer => createHash('sha256').update(token).digest();
  const accepted = tokens.map(digest);
  return (authorization = '') => {
    const [, presented] = /^Bearer +(.+)$/i.exec(authorization) ?? [];
    if (presented === undefined) return false;
    const candidate = digest(presented);
    return accepted.filter((token) => timingSafeEqual(token, candidate)).length > 0;
  };
}
