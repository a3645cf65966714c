import { sameJson } from '../../kit/base/json.ts';
import { acrossNamespaces, type KubeObject, objectKey, type ObjectSet, sameType } from '../../kit/kube/objects.ts';
import { jobs, pods } from '../../kit/kube/resources.ts';
import { replicasOf } from '../../kit/workload/rollout.ts';
import { nameFrom, type Write } from '../../model/apply.ts';
import { isWorkload, type Workload } from '../../model/workloads.ts';
import type { Restart } from './change.ts';

/** What happens on the way to an end state, and does not show in it. */
export class Timeline {
  readonly jobs = new Set<string>();
  /** The children that are deleted and created again, each as its kind and name. */
  readonly recreated = new Set<string>();
  readonly #parent: KubeObject;
  readonly #first: ObjectSet;
  readonly #restarts = new Map<string, Restart>();
  /** The workloads that had pods at the start. */
  readonly #running: readonly Workload[];
  #order = 0;

  constructor(parent: KubeObject, children: readonly KubeObject[]) {
    this.#parent = parent;
    this.#first = acrossNamespaces(children);
    this.#running = children.filter(isWorkload).filter((workload) => replicasOf(workload) > 0);
  }

  get restarts(): Restart[] {
    return [...this.#restarts.values()];
  }

  /** Takes the writes of one sync. */
  record(writes: readonly Write[]): void {
    const order = this.#order + 1;
    for (const { verb, object } of writes) {
      const name = nameFrom(this.#parent, object);
      if (verb === 'create' && sameType(object, jobs)) this.jobs.add(name);
      const isRecreated = verb === 'create' && this.#first.find(object) !== undefined;
      if (isRecreated) this.recreated.add(`${object.kind} ${name}`);
      const restart = this.#restartOf({ verb, object });
      const key = restart && objectKey(object, restart.name);
      if (restart === undefined || key === undefined || this.#restarts.has(key)) continue;
      this.#restarts.set(key, { order, ...restart });
      this.#order = order;
    }
  }

  #restartOf({ verb, object }: Write): Omit<Restart, 'order'> | undefined {
    if (verb === 'delete') return undefined;
    if (isWorkload(object)) return this.#restartBy(object, verb);
    const isReplaced = verb === 'create' && sameType(object, pods) && this.#first.find(object) !== undefined;
    return isReplaced ? { kind: object.kind, name: nameFrom(this.#parent, object), pods: 1 } : undefined;
  }

  #restartBy(written: Workload, verb: Write['verb']): Omit<Restart, 'order'> | undefined {
    const { kind, metadata, spec } = written;
    const isIt = (workload: Workload): boolean =>
      verb === 'create' ? sameJson(workload.spec?.selector, spec?.selector) : workload.metadata.name === metadata.name;
    const running = this.#running.find(
      (workload) => workload.kind === kind && workload.metadata.namespace === metadata.namespace && isIt(workload),
    );
    if (running === undefined) return undefined;
    const name = nameFrom(this.#parent, running);
    if (running.metadata.name !== metadata.name)
      return { kind, name, pods: replicasOf(running), replacedBy: metadata.name };
    const count = Math.min(replicasOf(running), replicasOf(written));
    const isRolled = verb === 'create' || !sameJson(running.spec?.template, spec?.template);
    return count > 0 && isRolled ? { kind, name, pods: count } : undefined;
  }
}
