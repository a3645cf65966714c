import { join } from 'node:path';
import fc from 'fast-check';
import { EXAMPLES, readObjects } from '#support/paths.js';
import { OWN_CRDS, risingWave } from '#support/risingwave/index.js';

const exampleTargets = ['risingwave-spot.yaml', 'risingwave-autoscaled.yaml']
  .flatMap((name) => readObjects(join(EXAMPLES, name)))
  .filter(({ kind }) => kind === 'RisingWave');

const others = [risingWave({ frontend: { '': 1, spot: 2 }, compute: { '': 0 } }), ...exampleTargets].map((target) => ({
  ...target,
  metadata: { ...target.metadata, namespace: 'default', uid: `uid-${target.metadata.name}` },
}));

const mostly = (usual, ...rare) => fc.constantFrom(...Array(4 * rare.length).fill(usual), ...rare);

export default {
  RisingWaveScaleView: {
    others,
    lab: OWN_CRDS,
    hints: {
      'targetRef.name': mostly('rw', 'absent', '', '../rw'),
      'targetRef.component': mostly('frontend', 'compute', 'meta'),
      'targetRef.uid': mostly(null, '', 'another'),
      labelSelector: mostly(null, 'a=b'),
      'scalePolicy.group': fc.constantFrom('', '', 'spot', 'spot', 'a,b)'),
    },
  },
};
