import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { mutate, validate, type Verdict } from '../admission/judge.ts';
import { type HookResult, runHook } from '../hooks/pipeline.ts';
import { isProblem } from '../kit/base/findings.ts';
import type { JsonRecord } from '../kit/base/json.ts';
import type { Operator } from '../kit/contract/operator.ts';
import type { AnyObject, KubeObject } from '../kit/kube/objects.ts';
import { PLACEHOLDER_UID } from '../model/input-objects.ts';
import { requestIn, settle, type World } from '../model/settle.ts';
import { withStrategies } from '../model/strategies.ts';

const NOW = new Date('2026-01-02T03:04:05.678Z');

/** A kind under test among the objects that it may look up, driven through the same code as the service. */
export class Subject {
  readonly operator: Operator;
  readonly others: readonly KubeObject[];

  constructor(operator: Operator, others: readonly KubeObject[]) {
    this.operator = operator;
    this.others = others;
  }

  /** One webhook call. */
  review(phase: 'mutate' | 'validate', object: JsonRecord, old?: JsonRecord): Promise<Verdict> {
    const requestVersion = this.operator.definition.resource.version;
    const submission = { operation: old === undefined ? 'CREATE' : 'UPDATE', object, old, requestVersion } as const;
    const fetch = (): Promise<readonly KubeObject[]> => Promise.resolve(this.others);
    return (phase === 'mutate' ? mutate : validate)(this.operator, submission, fetch);
  }

  /** The stored object, which replaces `old` whole. Discards the run if it is denied, so that only admitted ones count. */
  async admitted(manifest: AnyObject, old?: AnyObject): Promise<AnyObject> {
    if (this.operator.decorates !== undefined) return stored(this.operator, manifest);
    const object = { ...manifest, status: old?.status };
    const { findings, patch = [] } = await this.review('mutate', object, old);
    fc.pre(!findings.some(isProblem));
    const defaulted = jsonPatch.applyPatch(object, patch as jsonPatch.Operation[], true, false).newDocument;
    fc.pre(!(await this.review('validate', defaulted, old)).findings.some(isProblem));
    return stored(this.operator, defaulted);
  }

  /** A first sync. */
  sync(parent: AnyObject): Promise<HookResult> {
    const { operator, others } = this;
    return runHook({
      operator,
      hook: 'sync',
      request: requestIn(operator, { parent, children: [], others }),
      now: NOW,
    });
  }

  /** Nothing becomes ready here, so a rolling update does not wait for that. */
  settled(parent: AnyObject, children: readonly KubeObject[] = []): Promise<World> {
    return settle(withStrategies(this.operator, { RollingInPlace: 'InPlace', RollingRecreate: 'Recreate' }), {
      parent,
      children,
      others: this.others,
    });
  }
}

/** With what the API server assigns. */
export function stored({ type }: Operator, object: AnyObject): AnyObject {
  const namespace = type.clusterScoped ? undefined : 'default';
  const assigned = { namespace, uid: PLACEHOLDER_UID, resourceVersion: '7', generation: 1 };
  return { ...object, metadata: { ...assigned, ...object.metadata } };
}
