import { problem, type Problem, quote } from '../kit/base/findings.ts';
import { findOperator, type Operator } from '../kit/contract/operator.ts';
import { sameType, splitApiVersion } from '../kit/kube/objects.ts';
import { type FetchLookups, mutate, type Phase, validate, type Verdict } from './judge.ts';
import type { ReviewRequest, WriteRequest } from './request.ts';
import { respond, type ReviewResponse } from './response.ts';

export interface Reviewer {
  readonly operators: readonly Operator[];
  readonly fetchLookups: FetchLookups;
}

export async function review(phase: Phase, request: ReviewRequest, reviewer: Reviewer): Promise<ReviewResponse> {
  return respond(request, request.operation === 'OTHER' ? { findings: [] } : await decide(phase, request, reviewer));
}

async function decide(phase: Phase, request: WriteRequest, { operators, fetchLookups }: Reviewer): Promise<Verdict> {
  const operator = findOperator(operators, request.apiVersion, request.kind);
  if (operator !== undefined) return (phase === 'mutate' ? mutate : validate)(operator, request, fetchLookups);
  const guards = operators
    .flatMap(({ definition }) => definition.guards ?? [])
    .filter(({ resource }) => sameType(resource, request));
  if (guards.length === 0) return { findings: [notServed(operators, request.apiVersion, request.kind)] };
  if (phase === 'mutate' || request.operation === 'CREATE') return { findings: [] };
  return { findings: guards.flatMap((guard) => [...guard.validate(request.object, request.old)]) };
}

/** The operator whose kind this is meant to be, although the version, letter case or punctuation is wrong. */
export function intendedOperator(
  operators: readonly Operator[],
  apiVersion: string,
  kind: string,
): Operator | undefined {
  const { group } = splitApiVersion(apiVersion);
  return operators.find(
    ({ definition: { resource }, decorates }) =>
      decorates === undefined &&
      letters(resource.kind) === letters(kind) &&
      [group, apiVersion].includes(resource.group),
  );
}

function letters(kind: string): string {
  return kind.normalize('NFKC').toLowerCase().replace(/\W/g, '');
}

export function notServed(operators: readonly Operator[], apiVersion: string, kind: string): Problem {
  const intended = intendedOperator(operators, apiVersion, kind);
  if (intended === undefined) {
    const served = operators
      .filter(({ decorates }) => decorates === undefined)
      .map(({ type }) => type.kind)
      .join(', ');
    return problem(
      ['kind'],
      `${quote(kind)} of ${quote(apiVersion)} is not served; Keelhook serves ${served}`,
      'NotServed',
    );
  }
  const { group, kind: servedKind } = intended.definition.resource;
  if (kind !== servedKind) return problem(['kind'], `${quote(kind)} is not served; use ${servedKind}`, 'NotServed');
  const versions = intended.versions.map((version) => `${group}/${version}`).join(' or ');
  return problem(['apiVersion'], `${quote(apiVersion)} is not served; use ${versions}`, 'NotServed');
}
