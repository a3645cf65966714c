import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { risingWaveScaleView } from '#dist/operators/risingwave/index.js';
import { hasUpstream, upstream } from '../paths.js';

export { risingWaveScaleView };

const GROUP = 'risingwave.risingwavelabs.com';
const apiVersion = `${GROUP}/v1alpha1`;

export const BYPASS = `${GROUP}/bypass-validating-webhook`;

/** `components` gives each component's counts by group, such as `{ frontend: { '': 1 } }`. */
export function risingWave(components = { frontend: { '': 1 } }, metadata = {}) {
  const nodeGroups = (counts) => Object.entries(counts).map(([name, replicas]) => ({ name, replicas }));
  const entries = Object.entries(components).map(([name, counts]) => [name, { nodeGroups: nodeGroups(counts) }]);
  return {
    apiVersion,
    kind: 'RisingWave',
    metadata: { name: 'rw', ...metadata },
    spec: { image: 'risingwavelabs/risingwave:v3.0.3', components: Object.fromEntries(entries) },
  };
}

/** As it would be stored, with the uid `U`. */
export function storedRisingWave(components, status) {
  return { ...risingWave(components, { namespace: 'default', uid: 'U', resourceVersion: '1' }), status };
}

export function scaleView({ targetRef, ...spec } = {}, metadata = {}) {
  return {
    apiVersion,
    kind: 'RisingWaveScaleView',
    metadata: { name: 'view', ...metadata },
    spec: { targetRef: { name: 'rw', component: 'frontend', ...targetRef }, ...spec },
  };
}

export function policyOf(...groups) {
  return groups.map((group) => ({ group }));
}

/** An entry of `status.scaleViews`. */
export function lockEntry(name, counts, rest = {}) {
  const groupLocks = Object.entries(counts).map(([name, replicas]) => (replicas ? { name, replicas } : { name }));
  return { name, uid: `uid-${name}`, component: 'frontend', generation: 1, groupLocks, ...rest };
}

export function countsOf({ spec }, component = 'frontend') {
  return Object.fromEntries(spec.components[component].nodeGroups.map(({ name, replicas }) => [name, replicas]));
}

export function holdersOf({ status }) {
  return (status?.scaleViews ?? []).map(({ name }) => name);
}

/** A cluster without RisingWave's operator: a CRD that stores any RisingWave, and Keelhook's own for the view. */
export const OWN_CRDS = {
  settings: ['risingwave.crd=true'],
  foreignCrds: JSON.stringify({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `risingwaves.${GROUP}` },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: { kind: 'RisingWave', plural: 'risingwaves' },
      versions: [
        {
          name: 'v1alpha1',
          served: true,
          storage: true,
          subresources: { status: {} },
          schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
        },
      ],
    },
  }),
};

export const CRD_SOURCE = hasUpstream ? "RisingWave's CRDs" : 'our own CRDs';

/** Options for `startLab`, with the CRDs that `CRD_SOURCE` names. */
export function labOptions() {
  if (!hasUpstream) return OWN_CRDS;
  const read = (name) => readFileSync(upstream('risingwave', 'crds', `${GROUP}_${name}`));
  return { foreignCrds: `${gunzipSync(read('risingwaves.yaml.gz'))}\n---\n${read('risingwavescaleviews.yaml')}` };
}
