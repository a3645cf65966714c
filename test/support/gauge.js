// A made-up kind with a field for each limit that a schema can set.
import { configMaps, defineOperator, field } from '#dist/index.js';

/** Each pattern, a text that it matches, and whether the API server reads it as JavaScript does. */
export const PATTERNS = [
  ['^[a-z]{2}-\\d+$', 'eu-1', true],
  ['^(?:a|b)+/\\w\\.\\(\\?=\\)$', 'ab/c.(?=)', true],
  ['^[0-9a-f]{8}(-[0-9a-f]{4}){3}$', '01234567-89ab-cdef-0123', true],
  ['^\\\\1$', '\\1', true],
  ['^(?!kube-)[a-z-]+$', 'team-a', false],
  ['^(a)\\1$', 'aa', false],
  ['^\\u0061$', 'a', false],
  ['^[^]$', 'a', false],
  ['^a[\\b]?$', 'a', false],
  ['^\\p{Script=Greek}$', 'α', false],
  ['^a{1,1001}$', 'a', false],
  ['^([a-z]{1,63}\\.){1,20}$', 'a.', false],
];

export function defineGauge(more = {}) {
  return defineOperator({
    name: 'gauge',
    resource: { group: 'example.com', version: 'v1', kind: 'Gauge', plural: 'gauges', description: 'A gauge.' },
    schema: {
      spec: field.block('Wanted.', {
        share: field.number('A share.', 0.25, 0.75),
        offset: field.number('Any number.'),
        zone: field.string('A zone.', { pattern: /^(?:eu|us)-\d+$/, maxLength: 6 }),
        label: field.string('A label.', { minLength: 1, maxLength: 2 }),
        tags: field.list('Tags.', field.string('A tag.'), { maxItems: 1 }),
        ...field.optional(more),
      }),
      status: field.block('Seen.', { share: field.number('The share in use.') }),
    },
    settings: { schema: field.block('Settings.', { scale: field.number('A factor.', 0, 2) }), defaults: { scale: 1 } },
    children: [configMaps],
    plan: ({ parent, settings }) => ({ children: [], status: { share: parent.spec.share * settings.scale } }),
  });
}

export function gauge(changes = {}) {
  const spec = { share: 0.5, offset: -1e-7, zone: 'eu-1', label: '😀😀', tags: ['a'], ...changes };
  return { apiVersion: 'example.com/v1', kind: 'Gauge', metadata: { name: 'g', namespace: 'default' }, spec };
}

/** Each change that breaks one limit, and the problem that it brings. */
export const BREACHES = [
  [{ share: 0.76 }, 'OutOfRange', 'spec.share: must be 0.75 or less'],
  // Not 0: against a whole number the API server cuts the bound's fraction off, and only the webhook denies it.
  [{ share: 0.24 }, 'OutOfRange', 'spec.share: must be 0.25 or more'],
  [{ share: '0.5' }, 'WrongType', 'spec.share: must be a number, not a string'],
  [{ zone: 'ap-1' }, 'BadFormat', 'spec.zone: must match pattern "^(?:eu|us)-\\d+$"'],
  [{ label: 'abc' }, 'TooLarge', 'spec.label: must not have more than 2 characters'],
  [{ tags: ['a', 'b'] }, 'TooLarge', 'spec.tags: must not have more than 1 items'],
];
