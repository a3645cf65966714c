// Admission and syncs on plain objects, through the same code as the server.
import { runHook } from '#dist/hooks/pipeline.js';
import { parseHookRequest } from '#dist/hooks/request.js';
import { describeFinding, isProblem } from '#dist/kit/base/findings.js';
import { admitDocuments } from '#dist/model/admit.js';

export const NOW = new Date('2026-01-02T03:04:05.678Z');

const asDocument = (object) => ({ object, locate: () => '' });

/** Findings come as `field: message`. `object` is the defaulted one, unless it is denied. */
export async function admit(operator, object, { old, others = [] } = {}) {
  const [{ findings, defaulted }] = await admitDocuments(
    [operator],
    [object, ...others].map(asDocument),
    old && [asDocument(old)],
  );
  return {
    object: defaulted,
    problems: findings.filter(isProblem).map(describeFinding),
    warnings: findings.filter((found) => !isProblem(found)).map(describeFinding),
  };
}

/** As the API server would hand the object to Metacontroller. */
export function stored(object, metadata = {}) {
  const assigned = { namespace: 'default', uid: 'uid-1', resourceVersion: '7', generation: 1 };
  return { ...object, metadata: { ...assigned, ...object.metadata, ...metadata } };
}

function wireMap(objects) {
  const map = {};
  for (const object of objects) {
    (map[`${object.kind}.${object.apiVersion}`] ??= {})[`${object.metadata.namespace}/${object.metadata.name}`] =
      object;
  }
  return map;
}

export function hookBody(operator, parent, { children = [], related = [] } = {}) {
  const [parentKey, childrenKey] = operator.isDecorator ? ['object', 'attachments'] : ['parent', 'children'];
  return { controller: {}, [parentKey]: stored(parent), [childrenKey]: wireMap(children), related: wireMap(related) };
}

/** One hook call. Returns the reply, with its `effects` and a `child(kind, name)` finder. */
export async function sync(operator, parent, { hook = 'sync', now = NOW, cluster, ...seen } = {}) {
  const request = parseHookRequest(operator, JSON.parse(JSON.stringify(hookBody(operator, parent, seen))));
  const { reply, ...rest } = await runHook({ operator, hook, request, now, cluster });
  const children = reply.children ?? reply.attachments;
  const child = (kind, name) => children.find((found) => found.kind === kind && found.metadata.name === name);
  return { ...reply, ...rest, reply, children, child };
}

export function reviewOf(object, { old, ...request } = {}) {
  const [group, version] = object.apiVersion.split('/');
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: {
      uid: 'review-1',
      kind: { group, version, kind: object.kind },
      operation: old ? 'UPDATE' : 'CREATE',
      namespace: 'default',
      object,
      oldObject: old ?? null,
      ...request,
    },
  };
}
