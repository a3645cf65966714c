import type { JsonRecord } from '../kit/base/json.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { joinApiVersion } from '../kit/kube/objects.ts';
import { formats } from '../kit/schema/formats.ts';
import { metadataField } from '../kit/schema/metadata.ts';
import { asNode, type SchemaNode } from '../kit/schema/node.ts';

/** A JSON Schema for a whole manifest. Unlike the CRD it refuses unknown fields, so that an editor marks a typo. */
export function editorSchema({ definition: { resource }, versions, specSchema }: Operator): JsonRecord {
  const needsSpec = (specSchema.required ?? []).length > 0;
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: resource.kind,
    description: resource.description,
    type: 'object',
    required: ['apiVersion', 'kind', 'metadata', ...(needsSpec ? ['spec'] : [])],
    properties: {
      apiVersion: { enum: versions.map((version) => joinApiVersion(resource.group, version)) },
      kind: { enum: [resource.kind] },
      metadata: { ...convert(asNode(metadataField), false, true), description: "The object's name, labels and so on." },
      spec: convert(specSchema, !needsSpec),
      status: { description: 'Written by Keelhook, and ignored in a manifest.' },
    },
    additionalProperties: false,
  };
}

/** Formats are ours alone, so they go into the description. */
function convert(node: SchemaNode, isOptional: boolean, isOpen = false): JsonRecord {
  const { description, format, required = [], properties, items } = node;
  const { minimum, maximum, minLength, maxLength, pattern, minItems, maxItems } = node;
  const nothing = isOptional ? [null] : [];
  const types = [node.type, ...(node.anyScalar === true ? ['number', 'boolean'] : []), ...nothing.map(String)];
  const fields = Object.entries(properties ?? {}).map(([name, field]) => [
    name,
    convert(field, !required.includes(name), isOpen),
  ]);
  return {
    description: format === undefined ? description : `${description ?? ''} Must be ${formats[format].expected}.`,
    type: types.length === 1 ? node.type : types,
    enum: node.enum && [...node.enum, ...nothing],
    ...{ minimum, maximum, minLength, maxLength, pattern, minItems, maxItems },
    items: items && convert(items, false, isOpen),
    required: required.length > 0 ? required : undefined,
    ...(properties && { properties: Object.fromEntries(fields) as JsonRecord, additionalProperties: isOpen }),
    ...(node.additionalProperties && { additionalProperties: convert(node.additionalProperties, true) }),
  };
}
