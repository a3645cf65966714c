import { field, type Parent, resourceType, type Static } from '../../kit/index.ts';

export const API_GROUP = 'risingwave.risingwavelabs.com';
export const API_VERSION = 'v1alpha1';
export const MAX_COUNT = 2 ** 31 - 1;

// No stricter than the original CRD, which admits views that break the rules: those must still release their locks.
const targetRef = field.block('What to scale. Cannot be changed.', {
  name: field.string("A RisingWave in the view's namespace."),
  component: field.choice('The component that has the node groups.', ['meta', 'frontend', 'compute', 'compactor']),
  ...field.optional({ uid: field.string("The RisingWave's uid, set at creation.") }),
});

const groupPolicy = field.block('How one node group takes part.', {
  group: field.string('The name of the node group, which may be empty.'),
  ...field.optional({
    priority: field.integer('A group gets replicas only once all of higher priority are full. Default 0.', 0, 10),
    maxReplicas: field.integer('The most that it gets: 0 or more. Default: no limit.', -MAX_COUNT - 1, 5000),
  }),
});

export const schema = {
  spec: field.block('The node groups to scale as one, and their total.', {
    targetRef,
    ...field.optional({
      replicas: field.integer("The total. Creation sets it to the groups' current sum.", 0, MAX_COUNT),
      labelSelector: field.string("Selects the groups' pods, for autoscalers. Set at creation."),
      scalePolicy: field.list('The node groups; by default all. The set cannot be changed.', groupPolicy, {
        keyedBy: 'group',
      }),
    }),
  }),
  // The original CRD prunes any other field.
  status: field.block('What was last seen of the RisingWave.', {
    replicas: field.integer('Ready pods in the node groups.', 0, MAX_COUNT),
    locked: field.boolean('Whether this view holds the lock on its node groups.'),
  }),
};

export const settings = {
  schema: field.block("How to share the view with RisingWave's operator.", {
    crd: field.boolean("Install Keelhook's CRD for the view. Only for a cluster that has none."),
    mutateCreate: field.boolean("Complete new views. Off leaves that to the operator's own webhook."),
  }),
  defaults: { crd: false, mutateCreate: true },
};

export type Spec = Static<typeof schema.spec>;
export type Status = Static<typeof schema.status>;
export type GroupPolicy = Static<typeof groupPolicy>;
export type View = Parent<Spec, Status>;

export const views = resourceType(`${API_GROUP}/${API_VERSION}`, 'RisingWaveScaleView', 'risingwavescaleviews');

export function groupNames({ scalePolicy = [] }: Spec): string[] {
  return scalePolicy.map(({ group }) => group);
}
