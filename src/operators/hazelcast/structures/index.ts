import { defineOperator, type Operator, secrets } from '../../../kit/index.ts';
import { VISIT_PERMISSIONS } from '../members.ts';
import { API, OPERATOR_NAME } from '../names.ts';
import { settings } from '../settings.ts';
import type { StructureKind } from './kind.ts';
import { finalize, plan, related } from './plan.ts';
import { editableStatusSchema, statusSchema } from './schema.ts';
import { send, type SendEffect } from './send.ts';
import { heldStatus, settle } from './status.ts';
import { validate } from './validate.ts';

export function structureOperator(kind: StructureKind): Operator {
  return defineOperator({
    name: OPERATOR_NAME,
    ...kind.declarations,
    resource: {
      ...API,
      kind: kind.kind,
      plural: kind.plural,
      shortNames: kind.shortNames,
      description: `The definition of a ${kind.kind} in a Hazelcast cluster. It holds no data.`,
      columns: [
        { name: 'Status', type: 'string', jsonPath: '.status.state' },
        { name: 'Hazelcast-Resource', type: 'string', jsonPath: '.spec.hazelcastResourceName', priority: 1 },
        { name: 'Message', type: 'string', jsonPath: '.status.message', priority: 1 },
      ],
    },
    controller: 'decorator',
    schema: {
      spec: kind.schema,
      status: kind.editing ? editableStatusSchema : (statusSchema as typeof editableStatusSchema),
    },
    settings,
    permissions: [...VISIT_PERMISSIONS, { resource: kind.type, verbs: ['patch'] }],
    installation({ mode }) {
      if (mode !== 'vendor') return {};
      if (kind.isLeftToVendor) return { crd: false, controller: false, mutate: [], validate: [] };
      // Only the vendor's clusters can have TLS, whose Secret is named in the Hazelcast and so cannot be related.
      return { crd: false, reads: [secrets] };
    },
    withDefaults: (structure) => ({ ...structure, spec: kind.withDefaults(structure.spec) }),
    validate: (structure, { old }) => validate(kind, structure, old),
    related,
    plan: (input) => plan(kind, input),
    finalize: (input) => finalize(kind, input),
    perform: (effect: SendEffect, input, live) => send(kind, effect, input, live),
    settle: (planned, results, input) => settle(kind, planned, results, input),
    heldStatus,
  });
}
