import type { JsonRecord } from '../kit/base/json.ts';
import type { Operator } from '../kit/contract/operator.ts';
import type { AnyObject } from '../kit/kube/objects.ts';
import type { SchemaNode } from '../kit/schema/node.ts';
import { suitsCrd } from '../kit/schema/pattern.ts';

const KEEP_UNKNOWN = { 'x-kubernetes-preserve-unknown-fields': true };

/** Deleting a CRD deletes every resource of its kind, and with them the users' data. */
const DO_NOT_PRUNE = {
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false,ServerSideApply=true',
  'helm.sh/resource-policy': 'keep',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
};

export function customResourceDefinition(operator: Operator): AnyObject {
  const { group, version: stored, kind, plural, shortNames, categories, columns, scale } = operator.definition.resource;
  const versions = operator.versions.map((name) => ({
    name,
    served: true,
    storage: name === stored,
    subresources: { status: {}, scale },
    additionalPrinterColumns: columns,
    schema: { openAPIV3Schema: rootSchema(operator) },
  }));
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}`, annotations: { ...approval(group), ...DO_NOT_PRUNE } },
    spec: {
      group,
      scope: operator.type.clusterScoped ? 'Cluster' : 'Namespaced',
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), shortNames, categories },
      versions,
    },
  };
}

/** The API server refuses a CRD in one of Kubernetes' own domains unless it says whether the project approved it. */
function approval(group: string): Record<string, string> | undefined {
  if (!/(?:^|\.)(?:k8s|kubernetes)\.io$/.test(group)) return undefined;
  return { 'api-approved.kubernetes.io': 'unapproved, the group is kept so that existing manifests apply' };
}

function rootSchema({ definition, specSchema, statusSchema }: Operator): JsonRecord {
  const needsSpec = specSchema.required !== undefined && specSchema.required.length > 0;
  return {
    type: 'object',
    description: definition.resource.description,
    required: needsSpec ? ['spec'] : undefined,
    properties: {
      apiVersion: { type: 'string' },
      kind: { type: 'string' },
      metadata: { type: 'object' },
      spec: structural(specSchema, !needsSpec),
      status: structural(statusSchema, true),
    },
  };
}

/**
 * Looser than the webhook on purpose. Real manifests hold stray fields, `requests: null`, `cpu: 0.5` and numbers in
 * maps of strings, and the API server would refuse each of these whatever the webhook made of it.
 */
function structural(node: SchemaNode, isOptional: boolean): JsonRecord {
  const { type, description, minimum, maximum, minLength, maxLength, minItems, maxItems } = node;
  const nullable = isOptional ? true : undefined;
  if (node.anyScalar === true) return { description, nullable, ...KEEP_UNKNOWN };
  if (type === 'object') return { type, description, nullable, ...objectParts(node) };
  if (node.items !== undefined) {
    const keyed = node.keyedBy && { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': [node.keyedBy] };
    return { type, description, nullable, minItems, maxItems, items: structural(node.items, false), ...keyed };
  }
  const pattern = node.pattern !== undefined && suitsCrd(node.pattern) ? node.pattern : undefined;
  return { type, description, enum: node.enum, minimum, maximum, minLength, maxLength, pattern };
}

function objectParts({ properties, required = [], additionalProperties }: SchemaNode): JsonRecord {
  if (additionalProperties !== undefined) return { additionalProperties: structural(additionalProperties, true) };
  const fields = Object.entries(properties ?? {}).map(([name, node]) => [
    name,
    structural(node, !required.includes(name)),
  ]);
  return {
    ...KEEP_UNKNOWN,
    required: required.length > 0 ? required : undefined,
    properties: fields.length > 0 ? Object.fromEntries(fields) : undefined,
  };
}
