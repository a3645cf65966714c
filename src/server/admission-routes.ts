import type { FastifyInstance } from 'fastify';
import { clusterLookups } from '../admission/lookups.ts';
import { type PolicyRoute, policyRoutes, reviewPolicy } from '../admission/policy-review.ts';
import { parsePolicyReview, parseReview } from '../admission/request.ts';
import { review } from '../admission/review.ts';
import { findOperator, type Operator } from '../kit/contract/operator.ts';
import type { Policy } from '../kit/contract/policy.ts';
import { sameType } from '../kit/kube/objects.ts';
import type { Cluster } from '../kit/kube/cluster.ts';
import { bodyOf, parseJson } from './body.ts';
import { callOf, noteObject, notFound, prepareScope, recordCalls, type Runtime } from './calls.ts';

/** An update carries two objects of up to 3 MiB each. */
const BODY_LIMIT = 7 * 2 ** 20;
const MAX_VALUES = 500_000;

export interface AdmissionOptions {
  readonly operators: readonly Operator[];
  readonly policies?: readonly Policy[];
  readonly cluster?: Cluster;
}

export function describeAdmission({ policies = [] }: AdmissionOptions): string {
  const names = policies.map(({ definition }) => definition.name).join(', ');
  return `POST /mutate and POST /validate${names && `, and /mutate/<policy> and /validate/<policy> for ${names}`}`;
}

export function addAdmissionRoutes(scope: FastifyInstance, runtime: Runtime, options: AdmissionOptions): void {
  const { operators, policies = [], cluster } = options;
  prepareScope(scope, runtime, { bodyLimit: BODY_LIMIT });
  recordCalls(scope, runtime);
  const reviewer = { operators, fetchLookups: clusterLookups(cluster) };
  for (const phase of ['mutate', 'validate'] as const) {
    scope.post(`/${phase}`, async (http) => {
      const call = Object.assign(callOf(http), { route: phase });
      const request = parseReview(parseJson(bodyOf(http), MAX_VALUES));
      call.kind = findOperator(operators, request.apiVersion, request.kind)?.type.kind ?? '';
      noteObject(call, request);
      call.operation = request.operation;
      const answer = await review(phase, request, reviewer);
      call.outcome = answer.response.allowed ? 'allowed' : 'denied';
      return answer;
    });
    scope.post(`/${phase}/*`, notFound(describeAdmission(options)));
  }
  for (const route of policyRoutes(policies)) addPolicyRoute(scope, runtime, route);
}

function addPolicyRoute(scope: FastifyInstance, { metrics }: Runtime, route: PolicyRoute): void {
  const { name, match } = route.policy.definition;
  scope.post(route.path, (http) => {
    const call = Object.assign(callOf(http), { route: route.phase, policy: name });
    const request = parsePolicyReview(parseJson(bodyOf(http), MAX_VALUES));
    call.kind = match.resources.find((resource) => sameType(resource, request))?.kind ?? '';
    noteObject(call, request);
    call.operation = request.operation;
    const { review: answer, failure } = reviewPolicy(route, request);
    const verdict = answer.response.allowed ? 'allowed' : 'denied';
    Object.assign(call, failure, { outcome: failure === undefined ? verdict : 'Internal' });
    metrics.countPolicyCall(name, call);
    return answer;
  });
}
