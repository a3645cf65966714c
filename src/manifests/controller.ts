import { HOOK_TIMEOUT_SECONDS } from '../hooks/pipeline.ts';
import { updateMethod } from '../hooks/updates.ts';
import type { JsonRecord } from '../kit/base/json.ts';
import { childTypesOf, controllerName, type Operator } from '../kit/contract/operator.ts';
import type { AnyObject } from '../kit/kube/objects.ts';
import { PORTS, serviceHost, type Target, timeoutSeconds, TLS_SECRET, TOKEN_SECRET } from './target.ts';

export const CREDENTIALS_PARAMETER = 'credentials';

/** Marks the controller of a kind that lives on without Keelhook. */
export const DECORATES = { 'keelhook/decorates': 'true' } as const;

/** Lets several Metacontrollers share the kinds, each with its `--target-label-selector`. */
const OPERATOR_LABEL = 'keelhook/operator';

/** The object that tells Metacontroller to call our hooks for one kind. */
export function controller(operator: Operator, target: Target): AnyObject {
  const { definition, type, isDecorator } = operator;
  const parent = { apiVersion: type.apiVersion, resource: type.plural, ...operator.decorates };
  const children = childTypesOf(operator).map((child) => ({
    apiVersion: child.apiVersion,
    resource: child.plural,
    updateStrategy: { method: updateMethod(child) },
  }));
  const { resyncPeriodSeconds } = definition;
  const hooks = {
    sync: hook('sync', operator, target),
    finalize: definition.finalize && hook('finalize', operator, target),
    customize: definition.related && hook('customize', operator, target),
  };
  return {
    apiVersion: 'metacontroller.k8s.io/v1alpha1',
    kind: isDecorator ? 'DecoratorController' : 'CompositeController',
    metadata: {
      name: controllerName(operator),
      labels: { [OPERATOR_LABEL]: definition.name, ...(operator.decorates && DECORATES) },
    },
    spec: isDecorator
      ? { resources: [parent], attachments: children, resyncPeriodSeconds, hooks }
      : { generateSelector: true, parentResource: parent, childResources: children, resyncPeriodSeconds, hooks },
  };
}

function hook(name: string, { id }: Operator, target: Target): JsonRecord {
  const { namespace, hookUrl, credentialsId } = target;
  // A URL rather than a service reference, which Metacontroller would dial without ".svc".
  const base = hookUrl ?? `https://${serviceHost(namespace)}:${PORTS.hooks}`;
  return {
    // v1 silently drops related objects that are outside the parent's namespace.
    version: 'v2',
    webhook: {
      url: `${base}/${name}/${id}${credentialsId === undefined ? '' : `?${CREDENTIALS_PARAMETER}=${credentialsId}`}`,
      timeout: `${timeoutOf(name, target)}s`,
      responseUnMarshallMode: 'strict',
      caBundle: trustFor(target),
      authorization: { type: 'Bearer', secretRef: { namespace, name: TOKEN_SECRET, key: 'token' } },
    },
  };
}

/** Metacontroller calls customize from an informer that all its controllers share, and which waits for the answer. */
function timeoutOf(hookName: string, target: Target): number {
  return hookName === 'customize' ? timeoutSeconds(target, 2, 8) : timeoutSeconds(target, HOOK_TIMEOUT_SECONDS);
}

/** With none, Metacontroller trusts the public CAs. */
function trustFor({ isServerless, caBundle, namespace }: Target): JsonRecord | undefined {
  if (isServerless !== true) return { secretRef: { namespace, name: TLS_SECRET, key: 'ca.crt' } };
  return caBundle ? { inline: caBundle } : undefined;
}
