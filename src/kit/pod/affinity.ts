import type { Static } from '@sinclair/typebox';
import { type Finding, problem } from '../base/findings.ts';
import type { Path } from '../base/json.ts';
import * as field from '../schema/field.ts';
import { MAX_INT32, optionalBlock } from '../schema/shorthands.ts';
import { checkUnique } from './rules.ts';

const labelKey = (description: string) => field.string(description, { format: 'labelKey' });
const labelValue = field.string('A label value.', { format: 'labelValue' });
const weight = field.integer('How much this term counts.', 1, 100);

const requirements = (operators: readonly string[]) =>
  field.list(
    'Requirements on labels, all of which must hold.',
    field.block('One requirement.', {
      key: labelKey("The label's key."),
      operator: field.choice('How the label is compared with the values.', operators),
      ...field.optional({ values: field.list('The values; none for Exists and DoesNotExist.', labelValue) }),
    }),
  );

const SET_OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'];

const nodeTerm = optionalBlock('Matches nodes.', {
  matchExpressions: requirements([...SET_OPERATORS, 'Gt', 'Lt']),
  matchFields: field.list(
    "Requirements on a node's name.",
    field.block('One requirement.', {
      key: field.choice('The field.', ['metadata.name']),
      operator: field.choice('How the name is compared.', ['In', 'NotIn']),
      values: field.list('Exactly one name.', field.string("A node's name.", { format: 'objectName' })),
    }),
  ),
});

const selector = (description: string) =>
  optionalBlock(description, {
    matchLabels: field.map('Labels that must all be present.', labelValue, 'labelKey'),
    matchExpressions: requirements(SET_OPERATORS),
  });

const podTerm = field.block('Matches other pods.', {
  topologyKey: labelKey('The node label that defines "the same place", such as kubernetes.io/hostname.'),
  ...field.optional({
    labelSelector: selector('Picks the pods.'),
    namespaceSelector: selector('Picks their namespaces.'),
    namespaces: field.list('Their namespaces; by default this one.', field.string('A name.', { format: 'dnsLabel' })),
    matchLabelKeys: field.list('Labels whose values must equal those of this pod.', labelKey('A key.')),
    mismatchLabelKeys: field.list('Labels whose values must differ from those of this pod.', labelKey('A key.')),
  }),
});

const podRules = (description: string) =>
  optionalBlock(description, {
    requiredDuringSchedulingIgnoredDuringExecution: field.list('Terms that must all hold.', podTerm),
    preferredDuringSchedulingIgnoredDuringExecution: field.list(
      'Terms that the scheduler favours.',
      field.block('A weighted term.', { weight, podAffinityTerm: podTerm }),
    ),
  });

export const affinityField = optionalBlock('Where these pods run, relative to nodes and to other pods.', {
  nodeAffinity: optionalBlock('Nodes to run on.', {
    requiredDuringSchedulingIgnoredDuringExecution: field.block('What a node must match.', {
      nodeSelectorTerms: field.list('Terms of which one must hold.', nodeTerm, { minItems: 1 }),
    }),
    preferredDuringSchedulingIgnoredDuringExecution: field.list(
      'Terms that the scheduler favours.',
      field.block('A weighted term.', { weight, preference: nodeTerm }),
    ),
  }),
  podAffinity: podRules('Pods to run near.'),
  podAntiAffinity: podRules('Pods to keep away from.'),
});

const inclusion = (what: string) => field.choice(`Whether ${what} decide which nodes count.`, ['Honor', 'Ignore']);

export const topologySpreadField = field.list(
  'How evenly these pods spread over zones, nodes or other domains.',
  field.block('One constraint.', {
    maxSkew: field.integer('The most by which two domains may differ, in pods.', 1, MAX_INT32),
    topologyKey: labelKey('The node label that defines a domain.'),
    whenUnsatisfiable: field.choice('What to do with a pod that breaks it.', ['DoNotSchedule', 'ScheduleAnyway']),
    ...field.optional({
      labelSelector: selector('Picks the pods that are counted.'),
      matchLabelKeys: field.list('Labels whose values must equal those of this pod.', labelKey('A key.')),
      minDomains: field.integer('The fewest domains to spread over.', 1, MAX_INT32),
      nodeAffinityPolicy: inclusion('node affinity and selector'),
      nodeTaintsPolicy: inclusion('taints'),
    }),
  }),
);

export type AffinitySpec = Static<typeof affinityField>;
type NodeTerm = Static<typeof nodeTerm>;
type PodTerm = Static<typeof podTerm>;

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';

export function* checkAffinity(affinity: AffinitySpec | undefined, path: Path): Iterable<Finding> {
  yield* checkNodeAffinity(affinity?.nodeAffinity, [...path, 'nodeAffinity']);
  yield* checkPodRules(affinity?.podAffinity, [...path, 'podAffinity']);
  yield* checkPodRules(affinity?.podAntiAffinity, [...path, 'podAntiAffinity']);
}

export function* checkTopologySpread(all: Static<typeof topologySpreadField> = [], path: Path): Iterable<Finding> {
  const pairs = all.map(({ topologyKey, whenUnsatisfiable }) => `${topologyKey} with ${whenUnsatisfiable}`);
  yield* checkUnique(pairs, (index) => [...path, index]);
  for (const [index, constraint] of all.entries()) {
    const { labelSelector, matchLabelKeys = [], minDomains, whenUnsatisfiable } = constraint;
    yield* checkPodTerm(constraint, [...path, index]);
    if (minDomains !== undefined && whenUnsatisfiable !== 'DoNotSchedule') {
      yield problem([...path, index, 'minDomains'], 'needs whenUnsatisfiable to be DoNotSchedule', 'Inconsistent');
    }
    const { matchLabels = {}, matchExpressions = [] } = labelSelector ?? {};
    const selected = [...Object.keys(matchLabels), ...matchExpressions.map(({ key }) => key)];
    if (matchLabelKeys.some((key) => selected.includes(key))) {
      yield problem([...path, index, 'matchLabelKeys'], 'must share no key with labelSelector', 'Inconsistent');
    }
  }
}

function* checkNodeAffinity(rules: AffinitySpec['nodeAffinity'] = {}, path: Path): Iterable<Finding> {
  for (const [index, term] of (rules[REQUIRED]?.nodeSelectorTerms ?? []).entries()) {
    yield* checkNodeTerm(term, [...path, REQUIRED, 'nodeSelectorTerms', index]);
  }
  for (const [index, { preference }] of (rules[PREFERRED] ?? []).entries()) {
    yield* checkNodeTerm(preference, [...path, PREFERRED, index, 'preference']);
  }
}

function* checkPodRules(rules: AffinitySpec['podAffinity'] = {}, path: Path): Iterable<Finding> {
  for (const [index, term] of (rules[REQUIRED] ?? []).entries()) {
    yield* checkPodTerm(term, [...path, REQUIRED, index]);
  }
  for (const [index, { podAffinityTerm }] of (rules[PREFERRED] ?? []).entries()) {
    yield* checkPodTerm(podAffinityTerm, [...path, PREFERRED, index, 'podAffinityTerm']);
  }
}

function* checkNodeTerm(term: NodeTerm, path: Path): Iterable<Finding> {
  yield* checkExpressions(term.matchExpressions, path);
  for (const [index, { values }] of (term.matchFields ?? []).entries()) {
    if (values.length !== 1) yield problem([...path, 'matchFields', index, 'values'], 'must hold exactly one name');
  }
}

function* checkPodTerm(term: PodTerm, path: Path): Iterable<Finding> {
  const { labelSelector, namespaceSelector, matchLabelKeys = [], mismatchLabelKeys = [] } = term;
  yield* checkExpressions(labelSelector?.matchExpressions, [...path, 'labelSelector']);
  yield* checkExpressions(namespaceSelector?.matchExpressions, [...path, 'namespaceSelector']);
  if (labelSelector === undefined && matchLabelKeys.length + mismatchLabelKeys.length > 0) {
    yield problem([...path, 'labelSelector'], 'is required with matchLabelKeys or mismatchLabelKeys', 'Required');
  }
  if (matchLabelKeys.some((key) => mismatchLabelKeys.includes(key))) {
    yield problem([...path, 'matchLabelKeys'], 'must share no key with mismatchLabelKeys', 'Inconsistent');
  }
}

function* checkExpressions(expressions: NodeTerm['matchExpressions'] = [], path: Path): Iterable<Finding> {
  for (const [index, { operator, values = [] }] of expressions.entries()) {
    const expected = expectedValues(operator, values.length);
    if (expected === undefined) continue;
    yield problem(
      [...path, 'matchExpressions', index, 'values'],
      `must ${expected} with the operator ${operator}`,
      'Inconsistent',
    );
  }
}

function expectedValues(operator: string, count: number): string | undefined {
  if (operator === 'In' || operator === 'NotIn') return count === 0 ? 'not be empty' : undefined;
  if (operator === 'Gt' || operator === 'Lt') return count === 1 ? undefined : 'hold exactly one value';
  return count === 0 ? undefined : 'be empty';
}
