import { isRecord, type JsonRecord } from '../kit/base/json.ts';
import type { Outcome } from '../kit/contract/definition.ts';
import { installationOf, type Operator, writesStatus } from '../kit/contract/operator.ts';
import type { KubeObject } from '../kit/kube/objects.ts';

/** Only keys that Metacontroller's strict mode accepts. */
export interface HookReply {
  /** Without one, a decorator's parent keeps its own. */
  readonly status?: JsonRecord;
  readonly children?: readonly KubeObject[];
  readonly attachments?: readonly KubeObject[];
  readonly annotations?: Outcome['annotations'];
  readonly labels?: Outcome['labels'];
  readonly resyncAfterSeconds?: number;
  readonly finalized?: boolean;
}

export interface Answer extends Outcome<JsonRecord> {
  readonly children: readonly KubeObject[];
  /** Never set for a sync, where `true` would remove the finalizer. */
  readonly finalized?: boolean;
}

/** The whole status that the parent is to have, or `undefined` to leave it alone. */
export function statusToStore(operator: Operator, own: JsonRecord, stored: unknown): JsonRecord | undefined {
  if (!writesStatus(operator)) return undefined;
  if (!operator.isDecorator || !isRecord(stored) || installationOf(operator).crd) return own;
  // Metacontroller replaces the status, and the rest of this one is another controller's.
  const { properties = {} } = operator.statusSchema;
  return { ...Object.fromEntries(Object.entries(stored).filter(([key]) => !Object.hasOwn(properties, key))), ...own };
}

export function toReply(operator: Operator, answer: Answer, storedStatus: unknown): HookReply {
  const { children, annotations, labels, resyncAfter, finalized } = answer;
  const status = statusToStore(operator, answer.status, storedStatus);
  return {
    ...(status !== undefined && { status }),
    ...(operator.isDecorator ? { attachments: children } : { children }),
    ...(annotations !== undefined && { annotations }),
    ...(labels !== undefined && { labels }),
    ...(resyncAfter !== undefined && Number.isFinite(resyncAfter) && { resyncAfterSeconds: resyncAfter }),
    ...(finalized !== undefined && { finalized }),
  };
}

export function childrenOf(reply: HookReply): readonly KubeObject[] {
  return reply.children ?? reply.attachments ?? [];
}
