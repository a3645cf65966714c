// lookups: admission denies a Pool that is larger than its namespace's ConfigMap "pool-limits" allows.
import { configMaps, defineOperator, field, problem } from 'keelhook';

const LIMITS = 'pool-limits';

export default defineOperator({
  name: 'pool',
  resource: { group: 'example.com', version: 'v1', kind: 'Pool', plural: 'pools', description: 'Reserved seats.' },
  schema: {
    spec: field.block('What to reserve.', { size: field.integer('How many seats.', 0, 1000) }),
    status: field.block('What is reserved.', { size: field.integer('How many seats.', 0, 1000) }),
  },

  lookups: [{ resource: configMaps, names: () => [LIMITS] }],

  *validate({ spec }, { old, lookups }) {
    // Judge only growth. Each sync runs this rule too, with no lookups and with the object itself as `old`.
    if (spec.size <= (old?.spec.size ?? 0)) return;
    const limit = lookups.get(configMaps, LIMITS)?.data?.maxSize ?? '';
    if (!/^\d+$/.test(limit)) {
      yield problem(['spec', 'size'], `needs a number as maxSize in the ConfigMap ${LIMITS}`, 'NotFound');
    } else if (spec.size > Number(limit)) {
      yield problem(['spec', 'size'], `must be ${limit} or less in this namespace`, 'OutOfRange');
    }
  },

  plan: ({ parent }) => ({ children: [], status: { size: parent.spec.size } }),
});
