import { toJson } from '../kit/base/exact-json.ts';
import { describeFinding, fieldName, type Finding, isProblem, type Problem, summarize } from '../kit/base/findings.ts';
import { splitApiVersion } from '../kit/kube/objects.ts';
import type { ApiStatus } from '../kit/kube/resources.ts';
import type { Verdict } from './judge.ts';
import { REVIEW_TYPE, type Subject } from './request.ts';

export interface ReviewResponse {
  readonly apiVersion: string;
  readonly kind: string;
  readonly response: {
    readonly uid: string;
    readonly allowed: boolean;
    readonly status?: ApiStatus;
    readonly patchType?: 'JSONPatch';
    readonly patch?: string;
    readonly warnings?: string[];
  };
}

/** More than anyone reads, and few enough that a huge object cannot get a huger answer. */
const MAX_FINDINGS = 100;

export function respond(request: Subject, { findings, patch = [] }: Verdict, denial = invalid): ReviewResponse {
  const problems = findings.filter(isProblem);
  const warnings = findings.filter((found) => !isProblem(found)).slice(0, MAX_FINDINGS);
  return {
    apiVersion: REVIEW_TYPE.apiVersion,
    kind: REVIEW_TYPE.kind,
    response: {
      uid: request.uid,
      allowed: problems.length === 0,
      ...(problems.length > 0 && { status: denial(request, problems) }),
      ...(patch.length > 0 && { patchType: 'JSONPatch', patch: Buffer.from(toJson(patch)).toString('base64') }),
      ...(warnings.length > 0 && { warnings: warnings.map(warningText) }),
    },
  };
}

/** The API server drops a warning that has a line break. */
function warningText(found: Finding): string {
  return describeFinding(found).replace(/\p{Cc}\s*/gu, ' ');
}

/** For a 403 kubectl prints the message, with the name of the webhook, and so of the policy that refused. */
export function forbidden(request: Subject, problems: readonly Problem[]): ApiStatus {
  const hasFailed = problems.some(({ code }) => code === 'RuleFailed');
  return {
    ...invalid(request, problems),
    ...(hasFailed ? { code: 500, reason: 'InternalError' } : { code: 403, reason: 'Forbidden' }),
  };
}

/** For a 422 kubectl prints only the causes, and other clients only the message, so both say everything. */
function invalid({ apiVersion, kind, name }: Subject, problems: readonly Problem[]): ApiStatus {
  const isConflict = problems.some(({ reason }) => reason === 'Conflict');
  return {
    code: isConflict ? 409 : 422,
    reason: isConflict ? 'Conflict' : 'Invalid',
    message: summarize(problems, MAX_FINDINGS),
    details: {
      group: splitApiVersion(apiVersion).group,
      kind,
      name,
      causes: problems.slice(0, MAX_FINDINGS).map(({ reason, path, message }) => ({
        reason: `FieldValue${reason === 'Conflict' ? 'Forbidden' : reason}`,
        field: fieldName(path),
        message,
      })),
    },
  };
}
