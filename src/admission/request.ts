import { KeelhookError } from '../kit/base/errors.ts';
import { fieldName } from '../kit/base/findings.ts';
import { isRecord, type JsonRecord, listAt, textAt, valueAt } from '../kit/base/json.ts';
import type { UserInfo } from '../kit/contract/policy.ts';
import { joinApiVersion } from '../kit/kube/objects.ts';
import type { Submission } from './judge.ts';
import type { PolicyWrite } from './policy-rules.ts';

export const REVIEW_TYPE = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' } as const;

export interface Subject {
  readonly uid: string;
  readonly apiVersion: string;
  readonly kind: string;
  readonly name?: string;
  readonly namespace?: string;
}

export type WriteRequest = Subject & Submission;

/** A deletion, or a call to a subresource. A kind registers for neither, and has no rule for them. */
type OtherRequest = Subject & { readonly operation: 'OTHER' };

export type ReviewRequest = WriteRequest | OtherRequest;

/** Fails only on the envelope. What is wrong with the object inside is for a denial to say. */
export function parseReview(review: unknown): ReviewRequest {
  for (const [key, expected] of Object.entries(REVIEW_TYPE)) {
    if (valueAt(review, [key]) !== expected) throw malformed([key], `must be ${expected}`);
  }
  const request = valueAt(review, ['request']);
  if (!isRecord(request)) throw malformed(['request'], 'must be an object');
  const { uid, apiVersion, kind, name, namespace } = subjectOf(request);
  const operation = requiredText(request, 'operation');
  if (operation === 'DELETE' || operation === 'CONNECT' || textAt(request, 'subResource') !== undefined) {
    return { uid, apiVersion, kind, name, namespace, operation: 'OTHER' };
  }
  if (operation !== 'CREATE' && operation !== 'UPDATE') {
    throw malformed(['request', 'operation'], 'must be CREATE, UPDATE, DELETE or CONNECT');
  }
  // No spread: on Node.js 20, adding to a spread object takes longer than all the rest of this function.
  return {
    uid,
    apiVersion,
    kind,
    name,
    namespace,
    operation,
    requestVersion: textAt(request, 'requestKind', 'version') ?? requiredText(request, 'kind', 'version'),
    object: requiredObject(request, 'object'),
    old: operation === 'UPDATE' ? requiredObject(request, 'oldObject') : undefined,
  };
}

export interface PolicyRequest extends Subject {
  readonly operation: string;
  /** Missing for CONNECT and for a subresource, which no policy can match. */
  readonly write?: PolicyWrite;
}

/** As `parseReview`, with what only a policy sees: deletions, the user and `dryRun`. */
export function parsePolicyReview(review: unknown): PolicyRequest {
  const parsed = parseReview(review);
  const request = valueAt(review, ['request']) as JsonRecord;
  const caller = { user: userOf(request.userInfo), dryRun: request.dryRun === true };
  if (parsed.operation !== 'OTHER') {
    const { operation, object, old } = parsed;
    return { ...parsed, write: { operation, object, old, ...caller } };
  }
  if (request.operation !== 'DELETE' || textAt(request, 'subResource') !== undefined) return parsed;
  const old = requiredObject(request, 'oldObject');
  // The deletion of a collection names none of its members.
  const name = parsed.name ?? textAt(old, 'metadata', 'name');
  return { ...parsed, name, operation: 'DELETE', write: { operation: 'DELETE', object: old, old, ...caller } };
}

function userOf(info: unknown): UserInfo {
  const texts = (...path: string[]): string[] => listAt(info, path).filter((item) => typeof item === 'string');
  const extra = valueAt(info, ['extra']);
  return {
    username: textAt(info, 'username') ?? '',
    uid: textAt(info, 'uid'),
    groups: texts('groups'),
    extra: Object.fromEntries(Object.keys(isRecord(extra) ? extra : {}).map((key) => [key, texts('extra', key)])),
  };
}

function subjectOf(request: JsonRecord): Subject {
  return {
    uid: requiredText(request, 'uid'),
    kind: requiredText(request, 'kind', 'kind'),
    apiVersion: joinApiVersion(textAt(request, 'kind', 'group') ?? '', requiredText(request, 'kind', 'version')),
    name: textAt(request, 'name') ?? textAt(request, 'object', 'metadata', 'name'),
    namespace: textAt(request, 'namespace'),
  };
}

function requiredText(request: JsonRecord, ...path: string[]): string {
  const value = textAt(request, ...path);
  if (value === undefined) throw malformed(['request', ...path], 'must be a string, and not empty');
  return value;
}

function requiredObject(request: JsonRecord, key: string): JsonRecord {
  const value = request[key];
  if (!isRecord(value)) throw malformed(['request', key], 'must be an object');
  return value;
}

function malformed(path: string[], cause: string): KeelhookError {
  return new KeelhookError('MalformedRequest', `not an AdmissionReview: ${fieldName(path)} ${cause}`);
}
