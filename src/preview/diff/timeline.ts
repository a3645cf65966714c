import { sameJson } from '../../kit/base/json.ts';
import { type KubeObject, objectKey, sameType } from '../../kit/kube/objects.ts';
import { jobs } from '../../kit/kube/resources.ts';
import { replicasOf } from '../../kit/workload/rollout.ts';
import type { Write } from '../../model/apply.ts';
import { isWorkload, type Workload } from '../../model/workloads.ts';
import type { Restart } from './change.ts';

/** What happens on the way to an end state, and does not show in it. */
export class Timeline {
  readonly jobs = new Set<string>();
  readonly #restarts = new Map<string, Restart>();
  /** The workloads that had pods at the start. */
  readonly #running: readonly Workload[];
  #order = 0;

  constructor(children: readonly KubeObject[]) {
    this.#running = children.filter(isWorkload).filter((workload) => replicasOf(workload) > 0);
  }

  get restarts(): Restart[] {
    return [...this.#restarts.values()];
  }

  /** Takes the writes of one sync. */
  record(writes: readonly Write[]): void {
    const order = this.#order + 1;
    for (const { verb, object } of writes) {
      if (verb === 'create' && sameType(object, jobs)) this.jobs.add(object.metadata.name);
      const restart = verb !== 'delete' && isWorkload(object) ? this.#restartBy(object, verb) : undefined;
      const key = restart && objectKey(object, restart.name);
      if (restart === undefined || key === undefined || this.#restarts.has(key)) continue;
      this.#restarts.set(key, { order, ...restart });
      this.#order = order;
    }
  }

  #restartBy(written: Workload, verb: Write['verb']): Omit<Restart, 'order'> | undefined {
    const { kind, metadata, spec } = written;
    const isIt = (workload: Workload): boolean =>
      verb === 'create' ? sameJson(workload.spec?.selector, spec?.selector) : workload.metadata.name === metadata.name;
    const running = this.#running.find((workload) => workload.kind === kind && isIt(workload));
    if (running === undefined) return undefined;
    const { name } = running.metadata;
    if (name !== metadata.name) return { kind, name, pods: replicasOf(running), replacedBy: metadata.name };
    const pods = Math.min(replicasOf(running), replicasOf(written));
    return pods > 0 && !sameJson(running.spec?.template, spec?.template) ? { kind, name, pods } : undefined;
  }
}
