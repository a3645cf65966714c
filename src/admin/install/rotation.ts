// From the credentials that are stored to those that are wanted, in steps between which no call fails.
import { CERTIFICATE_DAYS } from '../../manifests/target.ts';
import { daysLeft, isTrusted, RENEWAL_DAYS, servingProblem } from '../../pki/certificate-checks.ts';
import { canSign, createAuthority, issueServingCertificate, type KeyPair } from '../../pki/certificates.ts';
import { newToken } from '../../pki/tokens.ts';
import type { Credentials } from '../credentials.ts';

export interface Rotation {
  readonly rotateCa?: boolean;
  readonly rotateToken?: boolean;
}

export interface CredentialStep {
  readonly purpose: string;
  readonly credentials: Credentials;
}

/** Each step is a working state, so a run that is interrupted breaks nothing, and the next one finishes it. */
export async function credentialSteps(
  stored: Credentials,
  host: string,
  rotation: Rotation,
  now: Date,
): Promise<CredentialStep[]> {
  const token = rotation.rotateToken === true || stored.token === '' ? newToken() : stored.token;
  const wanted = { ...(await wantedCertificates(stored, host, rotation, now)), token, previousToken: '' };
  const isServing = works(stored.serving, stored.trusted, host, now, 0);
  const changesCa = isServing && !isTrusted(wanted.serving.certificate, stored.trusted, now);
  const leavesCa = isServing && !isTrusted(stored.serving.certificate, wanted.trusted, now);
  const previousToken = previousTokens(stored, token);
  const last = { purpose: describeChange(stored, wanted), credentials: wanted };
  if (!changesCa && !leavesCa && previousToken === '') return [last];

  const trusted = changesCa
    ? `${stored.trusted.trimEnd()}\n${wanted.trusted}`
    : leavesCa
      ? stored.trusted
      : wanted.trusted;
  const serving = isServing ? stored.serving : wanted.serving;
  return [
    {
      purpose: 'Accepting the old and the new credentials',
      credentials: { ...wanted, trusted, serving, previousToken },
    },
    { purpose: 'Switching to the new credentials', credentials: { ...wanted, trusted } },
    ...(trusted === wanted.trusted ? [] : [{ purpose: 'Withdrawing trust from the old CA', credentials: wanted }]),
  ];
}

/** Metacontroller may still present any of these. */
function previousTokens(stored: Credentials, token: string): string {
  return [stored.previousToken, stored.token].filter((old) => old !== '' && old !== token).join('\n');
}

async function wantedCertificates(
  stored: Credentials,
  host: string,
  { rotateCa = false }: Rotation,
  now: Date,
): Promise<Pick<Credentials, 'authority' | 'trusted' | 'serving'>> {
  const hasAuthority = canSign(stored.authority) && daysLeft(stored.authority.certificate, now) > RENEWAL_DAYS;
  const trusted = hasAuthority ? stored.authority.certificate : stored.trusted;
  const { serving } = stored;
  // A certificate that someone else's CA signed is kept for as long as it is good.
  if (!rotateCa && works(serving, trusted, host, now, RENEWAL_DAYS))
    return { authority: stored.authority, trusted, serving };
  const authority = hasAuthority && !rotateCa ? stored.authority : await createAuthority(now);
  const issued = await issueServingCertificate(authority, [host], CERTIFICATE_DAYS, now);
  return { authority, trusted: authority.certificate, serving: issued };
}

function works(serving: KeyPair, trusted: string, host: string, now: Date, days: number): boolean {
  const { certificate } = serving;
  const isSigned = isTrusted(certificate, trusted, new Date(now.getTime() + days * 24 * 60 * 60 * 1000));
  return servingProblem(serving, host) === undefined && isSigned && daysLeft(certificate, now) > days;
}

function describeChange(stored: Credentials, wanted: Credentials): string {
  const made = [
    ...(wanted.authority.key === stored.authority.key ? [] : ['CA']),
    ...(wanted.serving.key === stored.serving.key ? [] : ['certificate']),
    ...(wanted.token === stored.token ? [] : ['token']),
  ];
  return made.length === 0
    ? 'Keeping the CA, certificate and token'
    : `Making a new ${new Intl.ListFormat('en-GB').format(made)}`;
}
