// The schema of the chart's values. values.yaml says what each means.
import { REGISTRY_PREFIX } from '#dist/kit/contract/install-config.js';

const block = (properties, more) => ({ type: 'object', additionalProperties: false, properties, ...more });
const list = (items) => ({ type: 'array', items });
const text = (pattern) => ({ type: 'string', pattern });
const orEmpty = ({ pattern }) => text(`^$|${pattern}`);

const [OBJECT, BOOLEAN, STRING] = ['object', 'boolean', 'string'].map((type) => ({ type }));
const LABEL = text('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$');
const NAME = text('^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$');
const IMAGE = text('^[A-Za-z0-9][-A-Za-z0-9._:/@]*$');
const TEXTS = { type: 'object', additionalProperties: STRING };
const REPLICAS = { type: 'integer', minimum: 0 };
const PLACEMENT = {
  nodeSelector: TEXTS,
  tolerations: list(OBJECT),
  affinity: OBJECT,
  priorityClassName: orEmpty(NAME),
};

/** Helm knows none of our formats. */
function setting({ description, type, enum: choices, minimum, maximum, format }) {
  return { description, type, enum: choices, minimum, maximum, ...(format === 'image' && IMAGE) };
}

const mapValues = (record, change) => Object.fromEntries(Object.entries(record).map(([key, is]) => [key, change(is)]));

/** `settings` has the fields of each operator's settings. */
export function valuesSchema(settings) {
  const limits = { type: 'object', required: ['memory'], properties: { memory: text('^[0-9]+(\\.[0-9]+)?[MG]i?$') } };
  const values = {
    global: OBJECT,
    image: block({
      repository: orEmpty(IMAGE),
      // Helm reads --set image.tag=1 as a number.
      tag: { type: ['string', 'integer'] },
      digest: text('^$|^sha256:[0-9a-f]{64}$'),
      pullPolicy: { enum: ['Always', 'IfNotPresent', 'Never'] },
    }),
    operators: list({ enum: Object.keys(settings) }),
    namespaces: list(LABEL),
    settings: block(mapValues(settings, (fields) => block(mapValues(fields, setting)))),
    registryPrefix: orEmpty(text(REGISTRY_PREFIX.source.replaceAll('\\/', '/'))),
    pullSecrets: list(NAME),
    runAs: { enum: ['fixed', 'platform'] },
    confirmRestart: BOOLEAN,
    replicas: REPLICAS,
    resources: block({ requests: OBJECT, limits }, { required: ['limits'] }),
    ...PLACEMENT,
    topologySpreadConstraints: list(OBJECT),
    podLabels: TEXTS,
    podAnnotations: TEXTS,
    certificates: block({
      source: { enum: ['chart', 'certManager', 'secret'] },
      secretName: orEmpty(NAME),
      caBundle: text('^$|-----BEGIN CERTIFICATE-----'),
    }),
    token: block({ secretName: orEmpty(NAME) }),
    metacontroller: block({
      global: OBJECT,
      enabled: BOOLEAN,
      namespace: LABEL,
      image: IMAGE,
      replicas: REPLICAS,
      extraArgs: list(STRING),
      resources: OBJECT,
      ...PLACEMENT,
    }),
    monitoring: block({ podMonitor: BOOLEAN, alerts: BOOLEAN, dashboard: BOOLEAN, labels: TEXTS }),
  };
  return { $schema: 'http://json-schema.org/draft-07/schema#', ...block(values) };
}
