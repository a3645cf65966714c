import type { JsonRecord } from '../kit/base/json.ts';
import type { Outcome } from '../kit/contract/definition.ts';
import type { Operator } from '../kit/contract/operator.ts';
import type { KubeObject } from '../kit/kube/objects.ts';

/** Only keys that Metacontroller's strict mode accepts. */
export interface HookReply {
  readonly status: JsonRecord;
  readonly children?: readonly KubeObject[];
  readonly attachments?: readonly KubeObject[];
  readonly annotations?: Outcome['annotations'];
  readonly resyncAfterSeconds?: number;
  readonly finalized?: boolean;
}

export interface Answer extends Outcome<JsonRecord> {
  readonly children: readonly KubeObject[];
  /** Never set for a sync, where `true` would remove the finalizer. */
  readonly finalized?: boolean;
}

export function toReply(operator: Operator, answer: Answer): HookReply {
  const { status, children, annotations, resyncAfter, finalized } = answer;
  return {
    status,
    ...(operator.isDecorator ? { attachments: children } : { children }),
    ...(annotations !== undefined && { annotations }),
    ...(resyncAfter !== undefined && Number.isFinite(resyncAfter) && { resyncAfterSeconds: resyncAfter }),
    ...(finalized !== undefined && { finalized }),
  };
}

export function childrenOf(reply: HookReply): readonly KubeObject[] {
  return reply.children ?? reply.attachments ?? [];
}
