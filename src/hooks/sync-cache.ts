// What each parent's last sync worked out. It is used again only for the same content, so no reply depends on it.
import { hash } from 'node:crypto';
import { serialize } from 'node:v8';
import { LRUCache } from 'lru-cache';
import { fromJson, toJson } from '../kit/base/exact-json.ts';
import type { Operator } from '../kit/contract/operator.ts';
import type { CallCache, HookResult } from './pipeline.ts';
import type { HookReply } from './reply.ts';
import type { HookRequest } from './request.ts';

/** Room for the replies to 2,000 parents of a usual size. */
const MAX_BYTES = 24 * 2 ** 20;
/** For the digests and the objects that hold them. */
const ENTRY_BYTES = 1024;

interface Entry {
  /** The digest of the whole parent, which broke no rule. */
  readonly parent: string;
  /** Only one that changed nothing, since any other is followed by a different request. */
  readonly reply?: CachedReply;
}

interface CachedReply {
  /** The digests of all that the plan was given, but for the time. */
  readonly request: string;
  readonly observation: string;
  /** Outside the heap, whose room is for large requests. Not a Buffer, which may be a slice of a larger one. */
  readonly bytes: Uint8Array;
  readonly details: Omit<HookResult, 'reply'>;
}

const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];

export class SyncCache {
  readonly #entries: LRUCache<string, Entry>;

  constructor(maxBytes = MAX_BYTES) {
    // No one parent may push out most of the others.
    this.#entries = new LRUCache({ maxSize: maxBytes, maxEntrySize: Math.ceil(maxBytes / 16), sizeCalculation });
  }

  /** For a call of `sync` whose request was read from `body`. */
  forCall(operator: Operator, { reading }: HookRequest, body: Buffer): CallCache | undefined {
    if (operator.isCacheable !== true || reading.parent === undefined) return undefined;
    const key = `${operator.id} ${reading.metadata.uid}`;
    const entry = this.#entries.get(key);
    const request = digest(body);
    const known = entry?.reply?.request === request ? entry : undefined;
    const parent = known?.parent ?? digest(toJson(reading.parent));
    return {
      isKnownValid: entry?.parent === parent,
      answer: async (observed, now, plan) => {
        // JSON would not tell two Maps apart.
        const observation = digest(serialize(observed));
        if (known?.reply?.observation === observation) return resultOf(known.reply);
        const clock = watched(now);
        const { result, isAtRest } = await plan(clock.now);
        const { reply, ...details } = result;
        const json = toJson(reply);
        const isReusable = isAtRest && !clock.wasRead;
        const kept = isReusable ? { request, observation, bytes: encoder.encode(json), details } : undefined;
        this.#entries.set(key, { parent, reply: kept });
        return { ...result, json };
      },
    };
  }
}

function sizeCalculation({ reply }: Entry, key: string): number {
  return ENTRY_BYTES + 2 * key.length + (reply ? reply.bytes.length + 2 * toJson(reply.details).length : 0);
}

function digest(content: string | Buffer): string {
  return hash('sha256', content, 'base64');
}

/** The time, and whether anything has looked at it. A plan that has not would be the same at any other time. */
function watched(time: Date): { readonly now: Date; wasRead: boolean } {
  const get = (_target: Date, key: string | symbol): unknown => {
    clock.wasRead = true;
    const member: unknown = Reflect.get(time, key);
    return typeof member === 'function' ? member.bind(time) : member;
  };
  const clock = { now: new Proxy(time, { get }), wasRead: false };
  return clock;
}

function resultOf({ bytes, details }: CachedReply): HookResult {
  const json = decoder.decode(bytes);
  return {
    ...details,
    json,
    isCached: true,
    // The service sends `json`, and so never pays for this.
    get reply() {
      return fromJson(json) as HookReply;
    },
  };
}
