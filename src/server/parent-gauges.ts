import { Gauge, type Registry } from 'prom-client';
import type { ParentGauge } from '../kit/contract/definition.ts';
import type { Metadata } from '../kit/kube/objects.ts';

/** Nobody tells a replica that a parent is gone, or that its calls now go to another. */
const LIFETIME_MS = 60_000;
const MAX_PARENTS = 10_000;
const MAX_LABEL_LENGTH = 253;

interface Reading {
  readonly time: number;
  /** Not `namespace`, which Prometheus gives to every series of a pod. */
  readonly labels: { readonly parent_namespace: string; readonly parent: string };
  readonly values: ReadonlyMap<string, number | undefined>;
}

/** What the latest sync of each parent measured. */
export class ParentGauges {
  readonly #registry: Registry;
  readonly #clock: () => number;
  /** Oldest first. */
  readonly #readings = new Map<string, Reading>();

  constructor(registry: Registry, clock = (): number => performance.now()) {
    this.#registry = registry;
    this.#clock = clock;
  }

  set(operator: string, kind: string, { namespace = '', name }: Metadata, gauges: readonly ParentGauge[]): void {
    const labels = { parent_namespace: namespace.slice(0, MAX_LABEL_LENGTH), parent: name.slice(0, MAX_LABEL_LENGTH) };
    const key = [operator, kind, labels.parent_namespace, labels.parent].join('/');
    const values = new Map(gauges.map((gauge) => [this.#register(operator, gauge), gauge.value]));
    this.#readings.delete(key);
    this.#readings.set(key, { time: this.#clock(), labels, values });
    this.#prune();
  }

  #prune(): void {
    for (const [key, { time }] of this.#readings) {
      if (this.#readings.size <= MAX_PARENTS && this.#clock() - time < LIFETIME_MS) return;
      this.#readings.delete(key);
    }
  }

  /** Returns the metric's name. */
  #register(operator: string, { name: own, help }: ParentGauge): string {
    const name = `keelhook_${operator}_${own}`.replace(/\W/g, '_');
    if (this.#registry.getSingleMetric(name) !== undefined) return name;
    const collect = (): void => {
      this.#prune();
      gauge.reset();
      for (const { labels, values } of this.#readings.values()) {
        const value = values.get(name);
        if (value !== undefined) gauge.set(labels, value);
      }
    };
    const labelNames = ['parent_namespace', 'parent'];
    const gauge: Gauge = new Gauge({ name, help, labelNames, registers: [this.#registry], collect });
    return name;
  }
}
