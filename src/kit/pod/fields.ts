// The parts of a pod that users set through a parent's spec. They are spelt out, not opaque, so that a misspelt
// field is a warning at admission, and a bad value a denial, instead of a child that the API server refuses.
import type { Static } from '@sinclair/typebox';
import * as field from '../schema/field.ts';
import { optionalBlock } from '../schema/shorthands.ts';

const amounts = (description: string) =>
  field.map(description, field.quantity('A quantity, such as 500m or 4Gi.'), 'labelKey');

export const resourcesField = optionalBlock("The container's CPU, memory and other resources.", {
  requests: amounts('What the scheduler reserves, by resource name. Defaults to the limits.'),
  limits: amounts('The most that the container may use, by resource name.'),
});

const objectName = (kind: string) => field.string(`The name of the ${kind}.`, { format: 'objectName' });
const mayBeMissing = field.optional({ optional: field.boolean('Whether pods start when it is missing.') });

const keyRef = (kind: string) =>
  field.block(`One key of a ${kind} in this namespace.`, {
    name: objectName(kind),
    key: field.string('The key.', { format: 'fileName' }),
    ...mayBeMissing,
  });

const valueFrom = optionalBlock('Where the value comes from. Set exactly one source.', {
  secretKeyRef: keyRef('Secret'),
  configMapKeyRef: keyRef('ConfigMap'),
  fieldRef: field.block('A field of the pod.', {
    fieldPath: field.string('The field, such as status.podIP.'),
    ...field.optional({ apiVersion: field.choice('The version in which the path is written.', ['v1']) }),
  }),
  resourceFieldRef: field.block('A request or limit of a container.', {
    resource: field.string('The amount, such as limits.memory.'),
    ...field.optional({
      containerName: field.string('The container; by default this one.'),
      divisor: field.quantity('The unit of the result; by default 1.'),
    }),
  }),
});

export const envField = field.list(
  'Environment variables.',
  field.block('One variable.', {
    name: field.string('Its name.', { format: 'envName' }),
    ...field.optional({ value: field.string('Its value; $(NAME) expands an earlier variable.'), valueFrom }),
  }),
);

const wholeRef = (kind: string) =>
  field.block(`A ${kind} in this namespace.`, { name: objectName(kind), ...mayBeMissing });

export const envFromField = field.list(
  'Secrets and ConfigMaps whose keys all become environment variables.',
  optionalBlock('One source. Set either secretRef or configMapRef.', {
    prefix: field.string('Put before each key.'),
    secretRef: wholeRef('Secret'),
    configMapRef: wholeRef('ConfigMap'),
  }),
);

export const imagePullSecretsField = field.list(
  'Secrets that hold registry credentials.',
  field.block('A Secret in this namespace.', { name: objectName('Secret') }),
);

export const pullPolicyField = (description: string) => field.choice(description, ['Always', 'IfNotPresent', 'Never']);

export const nodeSelectorField = field.map(
  'Labels that a node must have to run these pods.',
  field.text("The label's value.", { format: 'labelValue' }),
  'labelKey',
);

export const podAnnotationsField = field.map(
  'Annotations for these pods. A change restarts them.',
  field.text("The annotation's value."),
  'annotationKey',
);

export const tolerationsField = field.list(
  'Node taints that these pods tolerate.',
  optionalBlock('One toleration.', {
    key: field.string("The taint's key. Empty, with the operator Exists, matches every taint."),
    operator: field.choice('How the value is compared; by default Equal.', ['', 'Equal', 'Exists']),
    value: field.string("The taint's value.", { format: 'labelValue' }),
    effect: field.choice("The taint's effect. Empty matches all.", ['', 'NoSchedule', 'PreferNoSchedule', 'NoExecute']),
    tolerationSeconds: field.integer(
      'How long a pod stays after a NoExecute taint appears; by default for ever.',
      Number.MIN_SAFE_INTEGER,
      Number.MAX_SAFE_INTEGER,
    ),
  }),
);

export type Resources = Static<typeof resourcesField>;
export type Env = Static<typeof envField>;
export type EnvFrom = Static<typeof envFromField>;
export type Tolerations = Static<typeof tolerationsField>;
