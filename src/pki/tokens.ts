import { hash, randomBytes, timingSafeEqual } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { KeelhookError } from '../kit/base/errors.ts';
import { readRequiredFile } from './pem-files.ts';

/** Whether an Authorization header may call the hooks. */
export type BearerCheck = (authorization: string | undefined) => boolean;

export function newToken(): string {
  return randomBytes(32).toString('hex');
}

/** One token a line, in a file or in the files of a mounted Secret, so that two can work during a rotation. */
export function readTokens(path: string): string[] {
  const tokens = tokensIn(filesAt(path).map((file) => readRequiredFile(file, 'token file')));
  if (tokens.length === 0) throw new KeelhookError('InvalidConfiguration', `the token file ${path} is empty`);
  return tokens;
}

export function tokensIn(texts: readonly string[]): string[] {
  return texts
    .flatMap((text) => text.split('\n'))
    .map((line) => line.trim())
    .filter((line) => line !== '');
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
