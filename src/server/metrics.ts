import { X509Certificate } from 'node:crypto';
import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { EffectResult } from '../kit/contract/effects.ts';

/** Every label's values come from a definition or from a fixed list, never from a caller. */
export interface Metrics {
  readonly registry: Registry;
  record(call: { route: string; kind: string; outcome: string }, seconds: number): void;
  countPolicyCall(policy: string, call: { route: string; outcome: string }): void;
  countEffects(kind: string, results: readonly EffectResult[]): void;
  countBug(kind: string, part: 'observe' | 'perform'): void;
  noteCertificate(pem: string): void;
  noteReload(hasFailed: boolean): void;
}

const HOOK_ROUTES = new Set(['sync', 'finalize', 'customize']);

export function createMetrics(): Metrics {
  const registry = new Registry();
  const counter = (name: string, help: string, labelNames: string[]): Counter =>
    new Counter({ name, help, labelNames, registers: [registry] });
  const calls = counter('keelhook_calls_total', 'Admission and hook calls answered.', ['route', 'kind', 'outcome']);
  const duration = new Histogram({
    name: 'keelhook_call_duration_seconds',
    help: 'Time from the start of a call to its answer.',
    labelNames: ['route', 'kind'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10],
    registers: [registry],
  });
  const denials = counter('keelhook_denials_total', 'Writes that admission refused.', ['kind']);
  const policyCalls = counter('keelhook_policy_calls_total', "Reviews that a policy's rule answered.", [
    'policy',
    'route',
    'outcome',
  ]);
  const effects = counter('keelhook_effects_total', "Keelhook's own writes, to the cluster or to a data system.", [
    'kind',
    'type',
    'outcome',
  ]);
  const bugs = counter('keelhook_bugs_total', "Unexpected errors in a kind's observe or perform.", ['kind', 'part']);
  const gauge = (name: string, help: string): Gauge => new Gauge({ name, help, registers: [registry] });
  // Absent until there is a certificate: at 0, it would set off an alert on its expiry.
  let expiry: Gauge | undefined;
  const reloadFailing = gauge(
    'keelhook_credentials_unreadable',
    '1 while older credentials stand in for broken files.',
  );
  const accepted = gauge('keelhook_token_accepted_timestamp_seconds', 'When a hook call last had a right token.');
  const refused = gauge('keelhook_token_refused_timestamp_seconds', 'When a hook call last had a wrong token.');
  return {
    registry,
    record({ route, kind, outcome }, seconds): void {
      calls.inc({ route, kind, outcome });
      duration.observe({ route, kind }, seconds);
      if (outcome === 'denied') denials.inc({ kind });
      if (outcome === 'Unauthorized') refused.setToCurrentTime();
      else if (HOOK_ROUTES.has(route)) accepted.setToCurrentTime();
    },
    countPolicyCall: (policy, { route, outcome }) => policyCalls.inc({ policy, route, outcome }),
    countEffects(kind, results): void {
      for (const { effect, outcome } of results) effects.inc({ kind, type: effect.type, outcome });
    },
    countBug: (kind, part) => bugs.inc({ kind, part }),
    noteCertificate(pem): void {
      expiry ??= gauge('keelhook_certificate_expiry_timestamp_seconds', 'When the certificate in use expires.');
      expiry.set(Date.parse(new X509Certificate(pem).validTo) / 1000);
    },
    noteReload: (hasFailed) => reloadFailing.set(hasFailed ? 1 : 0),
  };
}
