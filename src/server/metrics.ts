import { X509Certificate } from 'node:crypto';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { HookResult } from '../hooks/pipeline.ts';
import type { Operator } from '../kit/contract/operator.ts';
import type { Metadata } from '../kit/kube/objects.ts';
import { ParentGauges } from './parent-gauges.ts';

/** Only the gauges of parents take a label's value from a caller, and that one has the token. */
export interface Metrics {
  readonly registry: Registry;
  record(call: { route: string; kind: string; outcome: string }, seconds: number): void;
  countPolicyCall(policy: string, call: { route: string; outcome: string }): void;
  noteSync(operator: Operator, parent: Metadata, result: HookResult): void;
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
  const holds = counter('keelhook_held_calls_total', 'Hook calls for a parent that is held.', ['kind', 'reason']);
  const missed = counter('keelhook_failed_observations_total', 'Hook calls that could not read all live state.', [
    'kind',
  ]);
  const parents = new ParentGauges(registry);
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
    noteSync({ type: { kind }, definition }, parent, result): void {
      for (const { effect, outcome } of result.effects) effects.inc({ kind, type: effect.type, outcome });
      if (result.held !== undefined) holds.inc({ kind, reason: result.held.reason });
      if (result.missedObservation === true) missed.inc({ kind });
      if (definition.gauges !== undefined) parents.set(definition.name, kind, parent, result.gauges ?? []);
    },
    countBug: (kind, part) => bugs.inc({ kind, part }),
    noteCertificate(pem): void {
      expiry ??= gauge('keelhook_certificate_expiry_timestamp_seconds', 'When the certificate in use expires.');
      expiry.set(Date.parse(new X509Certificate(pem).validTo) / 1000);
    },
    noteReload: (hasFailed) => reloadFailing.set(hasFailed ? 1 : 0),
  };
}

/** Only for a process of our own: a function may start no timer, and an app around us has such metrics already. */
export function addProcessMetrics(register: Registry, version = ''): void {
  // At the default precision, an idle process would wake a hundred times a second.
  collectDefaultMetrics({ register, eventLoopMonitoringPrecision: 100 });
  const [name, help] = ['keelhook_build_info', 'Always 1.'];
  new Gauge({ name, help, labelNames: ['version'], registers: [register] }).set({ version }, 1);
}
