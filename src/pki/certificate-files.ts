import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { KeelhookError } from '../kit/base/errors.ts';
import { canSign, createAuthority, issueServingCertificate, type KeyPair } from './certificates.ts';
import { newToken } from './tokens.ts';

/** Writes `tls.crt` and `tls.key`. A CA that is already there signs them, so that its callers need no change. */
export async function writeCertificates(directory: string, hosts: readonly string[], days: number): Promise<void> {
  const now = new Date();
  const present = ['ca.crt', 'ca.key', 'tls.crt', 'tls.key'].filter((name) => existsSync(join(directory, name)));
  const authority = present.length === 0 ? await createAuthority(now) : await readAuthority(directory, present);
  const serving = await issueServingCertificate(authority, hosts, days, now);
  await mkdir(directory, { recursive: true });
  if (present.length === 0) await writePair(directory, 'ca', authority);
  await writePair(directory, 'tls', serving);
}

/** Keeps a token that is already there. */
export async function writeToken(directory: string): Promise<void> {
  const path = join(directory, 'token');
  if (!existsSync(path)) await replace(path, `${newToken()}\n`, 0o600);
}

async function readAuthority(directory: string, present: readonly string[]): Promise<KeyPair> {
  const refuse = (cause: string): KeelhookError =>
    new KeelhookError('InvalidConfiguration', `${directory} ${cause}; nothing was changed. Use an empty directory`);
  if (!present.includes('ca.crt') || !present.includes('ca.key')) {
    throw refuse(`holds ${present.join(', ')}, but not both ca.crt and ca.key to sign with`);
  }
  const authority = {
    certificate: await readFile(join(directory, 'ca.crt'), 'utf8'),
    key: await readFile(join(directory, 'ca.key'), 'utf8'),
  };
  if (!canSign(authority)) throw refuse('holds a ca.crt and ca.key that are not a matching ECDSA P-256 pair');
  return authority;
}

async function writePair(directory: string, name: string, { certificate, key }: KeyPair): Promise<void> {
  await replace(join(directory, `${name}.key`), key, 0o600);
  await replace(join(directory, `${name}.crt`), certificate, 0o644);
}

/** A reader never sees half a file. */
async function replace(path: string, content: string, mode: number): Promise<void> {
  const draft = `${path}.${process.pid}`;
  await writeFile(draft, content, { mode });
  await rename(draft, path);
}
