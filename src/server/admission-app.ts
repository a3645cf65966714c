import type { FastifyInstance } from 'fastify';
import { clusterLookups } from '../admission/lookups.ts';
import { parseReview } from '../admission/request.ts';
import { review } from '../admission/review.ts';
import { findOperator } from '../kit/contract/operator.ts';
import { createApp, type ListenerOptions, noteObject, recordCalls, type Runtime } from './app.ts';
import { bodyOf, parseJson } from './body.ts';

/** An update carries two objects of up to 3 MiB each. */
const BODY_LIMIT = 7 * 2 ** 20;
const MAX_VALUES = 500_000;

export function admissionApp(runtime: Runtime, { operators, cluster, tls }: ListenerOptions): FastifyInstance {
  const app = createApp(runtime, { bodyLimit: BODY_LIMIT, tls, serves: 'POST /mutate and POST /validate' });
  recordCalls(app, runtime);
  const reviewer = { operators, fetchLookups: clusterLookups(cluster) };
  for (const phase of ['mutate', 'validate'] as const) {
    app.post(`/${phase}`, async (http) => {
      http.call.route = phase;
      const request = parseReview(parseJson(bodyOf(http), MAX_VALUES));
      http.call.kind = findOperator(operators, request.apiVersion, request.kind)?.type.kind ?? '';
      noteObject(http, request);
      http.call.operation = request.operation;
      const answer = await review(phase, request, reviewer);
      http.call.outcome = answer.response.allowed ? 'allowed' : 'denied';
      return answer;
    });
  }
  return app;
}
