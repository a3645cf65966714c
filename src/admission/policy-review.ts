import { safeMessage, stackFrames } from '../kit/base/errors.ts';
import { warning } from '../kit/base/findings.ts';
import { operationsOf, type Policy, policiesIn } from '../kit/contract/policy.ts';
import { sameType } from '../kit/kube/objects.ts';
import type { Phase } from './judge.ts';
import { runRule } from './policy-rules.ts';
import type { PolicyRequest } from './request.ts';
import { forbidden, respond, type ReviewResponse } from './response.ts';

export interface PolicyRoute {
  readonly path: string;
  readonly phase: Phase;
  readonly policy: Policy;
}

export interface PolicyAnswer {
  /** Always sent with HTTP 200: the API server shows the message of no other answer. */
  readonly review: ReviewResponse;
  /** For the log, when the rule threw. It holds nothing of the object. */
  readonly failure?: { readonly error: string; readonly stack: readonly string[] };
}

export function policyPath({ definition }: Policy, phase: Phase): string {
  return `/${phase}/${definition.name}`;
}

/** Both routes of each policy, so that a webhook which outlives one of its rules still gets an answer. */
export function policyRoutes(policies: readonly Policy[]): PolicyRoute[] {
  return policiesIn(policies).flatMap((policy) =>
    (['mutate', 'validate'] as const).map((phase) => ({ path: policyPath(policy, phase), phase, policy })),
  );
}

/** Answers what `parsePolicyReview` read. The API server has applied the selectors and the exemptions. */
export function reviewPolicy({ policy, phase }: PolicyRoute, request: PolicyRequest): PolicyAnswer {
  const { name, match } = policy.definition;
  const { write } = request;
  const isMatched =
    write !== undefined &&
    operationsOf(policy, phase).includes(write.operation) &&
    match.resources.some((resource) => sameType(resource, request));
  if (!isMatched) {
    const message = `the policy ${name} has no rule for this request; its webhook is out of date`;
    return { review: respond(request, { findings: [warning([], message, 'Unchecked')] }) };
  }
  const { failure, ...verdict } = runRule(policy, phase, write);
  return {
    review: respond(request, verdict, forbidden),
    failure: failure && { error: safeMessage(failure.error), stack: stackFrames(failure.error) },
  };
}
