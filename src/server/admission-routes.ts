import type { Phase } from '../admission/judge.ts';
import { clusterLookups } from '../admission/lookups.ts';
import { type PolicyRoute, policyRoutes, reviewPolicy } from '../admission/policy-review.ts';
import { parsePolicyReview, parseReview } from '../admission/request.ts';
import { review, type Reviewer } from '../admission/review.ts';
import { findOperator, type Operator } from '../kit/contract/operator.ts';
import type { Policy } from '../kit/contract/policy.ts';
import { sameType } from '../kit/kube/objects.ts';
import type { Cluster } from '../kit/kube/cluster.ts';
import { BodyReader } from './body-reader.ts';
import { bodyOf, parseJson } from './body.ts';
import { noteObject, notFound, type Route, type RouteGroup, type Runtime } from './calls.ts';

/** An update carries two objects of up to 3 MiB each. */
const BODY_LIMIT = 7 * 2 ** 20;
const BYTES_AT_ONCE = 4 * BODY_LIMIT;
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

export function admissionRoutes(runtime: Runtime, options: AdmissionOptions): RouteGroup {
  const { operators, policies = [], cluster } = options;
  const reviewer = { operators, fetchLookups: clusterLookups(cluster) };
  const routes = (['mutate', 'validate'] as const).flatMap((phase): Route[] => [
    kindsRoute(phase, reviewer),
    { method: 'POST', path: `/${phase}/*`, handle: notFound(describeAdmission(options)) },
  ]);
  return {
    routes: [...routes, ...policyRoutes(policies).map((route) => policyRoute(runtime, route))],
    tokens: 'none',
    bodies: new BodyReader(BODY_LIMIT, BYTES_AT_ONCE, runtime.isEmbedded === true),
    isRecorded: true,
  };
}

function kindsRoute(phase: Phase, reviewer: Reviewer): Route {
  return {
    method: 'POST',
    path: `/${phase}`,
    async handle(http) {
      const { call } = http;
      call.route = phase;
      const request = parseReview(parseJson(bodyOf(http), MAX_VALUES));
      call.kind = findOperator(reviewer.operators, request.apiVersion, request.kind)?.type.kind ?? '';
      noteObject(call, request);
      call.operation = request.operation;
      const answer = await review(phase, request, reviewer);
      call.outcome = answer.response.allowed ? 'allowed' : 'denied';
      return answer;
    },
  };
}

function policyRoute({ metrics }: Runtime, route: PolicyRoute): Route {
  const { name, match } = route.policy.definition;
  return {
    method: 'POST',
    path: route.path,
    handle(http) {
      const call = Object.assign(http.call, { route: route.phase, policy: name });
      const request = parsePolicyReview(parseJson(bodyOf(http), MAX_VALUES));
      call.kind = match.resources.find((resource) => sameType(resource, request))?.kind ?? '';
      noteObject(call, request);
      call.operation = request.operation;
      const { review: answer, failure } = reviewPolicy(route, request);
      const verdict = answer.response.allowed ? 'allowed' : 'denied';
      Object.assign(call, failure, { outcome: failure === undefined ? verdict : 'Internal' });
      metrics.countPolicyCall(name, call);
      return answer;
    },
  };
}
