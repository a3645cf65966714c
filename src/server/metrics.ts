import { Counter, Histogram, Registry } from 'prom-client';

export interface Metrics {
  readonly registry: Registry;
  record(call: { route: string; kind: string; outcome: string }, seconds: number): void;
}

export function createMetrics(): Metrics {
  const registry = new Registry();
  const calls = new Counter({
    name: 'keelhook_calls_total',
    help: 'Admission and hook calls answered.',
    labelNames: ['route', 'kind', 'outcome'],
    registers: [registry],
  });
  const duration = new Histogram({
    name: 'keelhook_call_duration_seconds',
    help: 'Time from the start of a call to its answer.',
    labelNames: ['route', 'kind'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10],
    registers: [registry],
  });
  return {
    registry,
    record({ route, kind, outcome }, seconds): void {
      calls.inc({ route, kind, outcome });
      duration.observe({ route, kind }, seconds);
    },
  };
}
