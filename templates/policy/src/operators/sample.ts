import { definePolicy, deployments, problem } from 'keelhook';

const TEAM = 'example.com/team';
const CREATOR = 'example.com/created-by';

export default definePolicy({
  name: 'sample',
  match: {
    resources: [deployments],
    operations: ['CREATE', 'UPDATE'],
    // Namespaces opt in, so that installing the policy denies nothing by surprise.
    namespaceSelector: { matchLabels: { 'example.com/sample': 'enabled' } },
  },

  // Edits its own copy of the object. Fields that it does not touch pass through.
  mutate({ metadata }, { operation, user }) {
    if (operation === 'CREATE') metadata.annotations = { ...metadata.annotations, [CREATOR]: user.username };
  },

  *validate({ metadata }, { old }) {
    // One from before the policy can still be updated, by its controller too.
    const isOlder = old !== undefined && !old.metadata.labels?.[TEAM];
    if (!metadata.labels?.[TEAM] && !isOlder) yield problem(['metadata', 'labels', TEAM], 'is required');
  },
});
