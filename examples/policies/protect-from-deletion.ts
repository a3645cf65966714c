// Only the group example.com:storage-admins may delete what has the label example.com/protected, or take the label off.
import { definePolicy, problem, resourceType } from 'keelhook';

const LABEL = 'example.com/protected';
const ADMINS = 'example.com:storage-admins';

export default definePolicy({
  name: 'protect-from-deletion',
  match: {
    resources: [
      resourceType('v1', 'PersistentVolumeClaim', 'persistentvolumeclaims'),
      resourceType('v1', 'Namespace', 'namespaces'),
    ],
    operations: ['UPDATE', 'DELETE'],
    // An update matches if either the old object or the new one has the label.
    objectSelector: { matchExpressions: [{ key: LABEL, operator: 'Exists' }] },
  },

  *validate({ metadata }, { operation, user }) {
    if (user.groups.includes(ADMINS)) return;
    const path = ['metadata', 'labels', LABEL];
    if (operation === 'DELETE') yield problem(path, `is set, so only ${ADMINS} may delete this`, 'Forbidden');
    else if (metadata.labels?.[LABEL] === undefined)
      yield problem(path, `can only be removed by ${ADMINS}`, 'Forbidden');
  },
});
