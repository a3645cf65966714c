// The plain data of a definition. What is refused here, the API server or Metacontroller would refuse much later.
import { problem, type Problem } from '../base/findings.ts';
import { type JsonRecord, listAt, valueAt } from '../base/json.ts';
import { isBuiltIn, withKnownScope } from '../kube/built-in-kinds.ts';
import { sameType } from '../kube/objects.ts';
import { hasPodCounts } from '../kube/readiness.ts';
import { pods } from '../kube/resources.ts';
import * as field from '../schema/field.ts';
import { formats } from '../schema/formats.ts';
import { asNode } from '../schema/node.ts';
import { compileReader, type Reader } from '../schema/reader.ts';
import { MAX_INT32 } from '../schema/shorthands.ts';
import type { ChildType } from './definition.ts';
import type { Operator } from './operator.ts';

const text = field.string('Text.', { minLength: 1 });
const apiName = field.string('A name in a URL.', { format: 'serviceName' });
const apiNames = field.list('Names in URLs.', apiName);
const flag = field.boolean('A choice.');

const resourceType = field.block('A resourceType().', {
  apiVersion: text,
  kind: text,
  plural: apiName,
  ...field.optional({ clusterScoped: flag }),
});

const childType = field.block('A kind of child.', {
  ...resourceType.properties,
  ...field.optional({
    update: field.choice('Its strategy.', ['InPlace', 'Recreate', 'OnDelete', 'RollingInPlace', 'RollingRecreate']),
    readyCondition: text,
  }),
});

const column = field.block('A column.', {
  name: text,
  type: field.choice('Its type.', ['string', 'integer', 'number', 'boolean', 'date']),
  jsonPath: text,
  ...field.optional({ priority: field.integer('1 for wide output only.', 0, 1) }),
});

const resource = field.block('The custom resource.', {
  group: field.string('Its group.', { format: 'objectName' }),
  version: apiName,
  kind: text,
  plural: apiName,
  description: text,
  ...field.optional({
    scope: field.choice('Its scope.', ['Namespaced', 'Cluster']),
    otherVersions: apiNames,
    shortNames: apiNames,
    categories: apiNames,
    columns: field.list('Columns.', column),
    scale: field.block('Scaling.', { specReplicasPath: text, statusReplicasPath: text, labelSelectorPath: text }),
  }),
});

const permission = field.block('A permission.', {
  resource: resourceType,
  verbs: field.list('Its verbs.', field.choice('A verb.', ['get', 'list', 'create', 'patch', 'delete']), {
    minItems: 1,
  }),
  ...field.optional({ subresource: field.choice('Its subresource.', ['status']) }),
});

const declarations = field.block('The declarations.', {
  name: field.string('What --operators selects.', { format: 'dnsLabel' }),
  resource,
  ...field.optional({
    controller: field.choice('The kind of controller.', ['composite', 'decorator']),
    id: field.string('The name of the controller.', { format: 'objectName' }),
    children: field.list('The kinds of children.', childType),
    otherNamespaces: field.list('What may be reached elsewhere.', resourceType),
    permissions: field.list('Permissions.', permission),
    guards: field.list('Guards.', field.block('A guard.', { resource: resourceType, matchCondition: text })),
    resyncPeriodSeconds: field.integer('The period.', 1, MAX_INT32),
    holdsUnknownFields: flag,
    replansOnConflict: flag,
    kstatus: field.block('Reasons.', {
      stalled: field.list('Those that last.', text),
      ...field.optional({
        settled: field.list('Those that are wanted.', text),
        recovering: field.list('Those of a recovery.', text),
      }),
    }),
    adoption: field.block('What adopt removes.', {
      finalizers: field.list('Finalizers.', text),
      ...field.optional({ exclusiveFields: field.list('Fields.', text) }),
    }),
  }),
});

/** A definition's parts that are data. The two schemas are checked field by field instead. */
export const DECLARED = [...Object.keys(declarations.properties), 'schema', 'settings'];

/** Compiled on first use: importing the package should not pay for it. */
let read: Reader<JsonRecord> | undefined;

export function* checkDeclarations(definition: JsonRecord): Iterable<Problem> {
  read ??= compileReader(asNode(declarations), []);
  const { problems, unknownFields } = read(definition);
  yield* problems;
  yield* unknownFields
    .filter(([part]) => part === 'resource' || part === 'children')
    .map((path) => problem(path, 'unknown field', 'UnknownField'));
  if (problems.every(({ path }) => path[0] !== 'children')) yield* checkChildren(definition);
  const conditions = valueAt(definition, ['schema', 'status', 'properties', 'conditions']);
  for (const part of ['kstatus', 'validateRelated'].filter((name) => definition[name] !== undefined)) {
    if (conditions === undefined) yield problem([part], 'needs conditions in the status', 'Inconsistent');
  }
  if (definition.kstatus !== undefined && definition.controller === 'decorator') {
    yield problem(['kstatus'], 'needs a composite controller', 'Inconsistent');
  }
  const [group, kind] = ['group', 'kind'].map((key) => valueAt(definition, ['resource', key]));
  if (typeof group === 'string' && formats.objectName.test(group) && !group.includes('.')) {
    yield problem(['resource', 'group'], 'must be a domain with a dot, such as example.com', 'BadFormat');
  }
  if (typeof kind === 'string' && kind !== '' && !formats.serviceName.test(`${kind.toLowerCase()}list`)) {
    yield problem(['resource', 'kind'], 'must be at most 59 letters and digits, such as Website', 'BadFormat');
  }
}

function* checkChildren(definition: JsonRecord): Iterable<Problem> {
  const isClusterScoped = valueAt(definition, ['resource', 'scope']) === 'Cluster';
  for (const [index, child] of (listAt(definition, ['children']) as ChildType[]).entries()) {
    const found = scopeProblem(child, isClusterScoped) ?? readinessProblem(child);
    if (found !== undefined) yield problem(['children', index], found, 'Inconsistent');
  }
}

const NOT_OWNABLE = 'is cluster-scoped, and Kubernetes lets only a cluster-scoped parent own such a child';

function scopeProblem(child: ChildType, isParentClusterScoped: boolean): string | undefined {
  if (!isParentClusterScoped) return child.clusterScoped === true ? NOT_OWNABLE : undefined;
  const isUnmarked = withKnownScope(child).clusterScoped !== child.clusterScoped;
  return isUnmarked ? "is cluster-scoped, so its resourceType() needs 'Cluster'" : undefined;
}

/** Not a problem, since such a child is created, although it is never seen again. A released kind may rely on that. */
export function unownableChildren({ type, definition: { children = [] } }: Operator): string[] {
  if (type.clusterScoped === true) return [];
  return children
    .filter((child) => withKnownScope(child).clusterScoped)
    .map(({ kind }) => `${type.kind}: the child ${kind} ${NOT_OWNABLE}`);
}

/** A rolling update would wait for ever for a condition that its children never have. */
function readinessProblem(child: ChildType): string | undefined {
  const isRolling = child.update?.startsWith('Rolling') === true;
  if (child.readyCondition !== undefined)
    return isRolling ? undefined : 'has a readyCondition, which needs a rolling update';
  if (!isRolling || !isBuiltIn(child) || hasPodCounts(child) || sameType(child, pods)) return undefined;
  return `needs a readyCondition for its rolling update, since a ${child.kind} is never Ready`;
}
