// guards: a Volume's PVC may not be resized by hand, where the two sizes would then disagree.
import { child, compareQuantities, defineOperator, field, type Guard, persistentVolumeClaims } from 'keelhook';
import { problem, textAt } from 'keelhook';

const SIZE = 'example.com/size';
const REQUEST = ['spec', 'resources', 'requests', 'storage'];

export const sizeGuard: Guard = {
  resource: persistentVolumeClaims,
  // Updates of other PVCs never reach the service, and so go on while it is down.
  matchCondition: `has(oldObject.metadata.annotations) && '${SIZE}' in oldObject.metadata.annotations`,
  *validate(claim, old) {
    if (textAt(claim, ...REQUEST) === textAt(old, ...REQUEST)) return;
    // The plan changes the annotation along with the size, and so its own updates pass.
    const isPlanned = textAt(claim, 'metadata', 'annotations', SIZE) !== textAt(old, 'metadata', 'annotations', SIZE);
    if (!isPlanned) yield problem(REQUEST, 'is set by the Volume of this name; edit its spec.size', 'Forbidden');
  },
};

export default defineOperator({
  name: 'volume',
  resource: { group: 'example.com', version: 'v1', kind: 'Volume', plural: 'volumes', description: 'A PVC.' },
  schema: {
    spec: field.block('What to provide.', { size: field.quantity('How large it is.') }),
    status: field.block('Nothing.', {}),
  },
  children: [persistentVolumeClaims],
  guards: [sizeGuard],

  *validate({ spec }, { old }) {
    if (old && compareQuantities(spec.size, old.spec.size) < 0) yield problem(['spec', 'size'], 'cannot shrink');
  },

  plan({ parent: { metadata, spec } }) {
    const claim = child(persistentVolumeClaims, {
      metadata: { name: metadata.name, annotations: { [SIZE]: spec.size } },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: spec.size } } },
    });
    return { children: [claim], status: {} };
  },
});
