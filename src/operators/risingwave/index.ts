import { defineOperator, type Operator } from '../../kit/index.ts';
import { withDefaults } from './defaults.ts';
import { lockGuard } from './guard.ts';
import { observe } from './observe.ts';
import { finalize, plan, settle } from './plan.ts';
import { API_GROUP, API_VERSION, schema, settings, views } from './schema.ts';
import { risingWaves } from './target.ts';
import { validate } from './validate.ts';

export const risingWaveScaleView: Operator = defineOperator({
  name: 'risingwave',
  resource: {
    group: API_GROUP,
    version: API_VERSION,
    kind: views.kind,
    plural: views.plural,
    shortNames: ['rwsv'],
    categories: ['all', 'streaming'],
    description: 'One replica count for several node groups of a RisingWave.',
    columns: [
      { name: 'TARGET', type: 'string', jsonPath: '.spec.targetRef.name' },
      { name: 'COMPONENT', type: 'string', jsonPath: '.spec.targetRef.component' },
      { name: 'READY', type: 'integer', jsonPath: '.status.replicas' },
      { name: 'REPLICAS', type: 'integer', jsonPath: '.spec.replicas' },
      { name: 'LOCKED', type: 'boolean', jsonPath: '.status.locked' },
    ],
    scale: {
      specReplicasPath: '.spec.replicas',
      statusReplicasPath: '.status.replicas',
      labelSelectorPath: '.spec.labelSelector',
    },
  },
  // A composite's status gets `observedGeneration`, which the original CRD prunes.
  controller: 'decorator',
  schema,
  settings,
  permissions: [
    { resource: risingWaves, verbs: ['get', 'patch'] },
    { resource: risingWaves, subresource: 'status', verbs: ['patch'] },
  ],
  guards: [lockGuard],
  replansOnConflict: true,
  installation: ({ crd, mutateCreate }) => ({ crd, mutate: mutateCreate ? ['CREATE', 'UPDATE'] : ['UPDATE'] }),
  lookups: [
    { resource: risingWaves, names: ({ spec }, operation) => (operation === 'CREATE' ? [spec.targetRef.name] : []) },
  ],
  withDefaults,
  validate,
  // Never a child, which would be deleted with the view.
  related: ({ spec }) => [
    { resource: risingWaves, names: [spec.targetRef.name] },
    { resource: views, all: true },
  ],
  observe,
  plan,
  finalize,
  settle,
});
