import * as field from './field.ts';
import { optionalBlock } from './shorthands.ts';

const owner = field.block('An owner.', {
  apiVersion: field.string('Its group and version.'),
  kind: field.string('Its kind.'),
  name: field.string('Its name.'),
  uid: field.string('Its uid.'),
  ...field.optional({ controller: field.boolean('Whether it manages the object.') }),
});

/** The API server checks metadata itself. Offline, and in a request made by hand, nobody else has. */
export const metadataField = optionalBlock('The metadata that a kind may read.', {
  name: field.string('Unique in its namespace.', { format: 'objectName' }),
  generateName: field.string('The start of a name that the API server completes.'),
  namespace: field.string('Where the object lives.', { format: 'dnsLabel' }),
  uid: field.string('Unique for all time.'),
  resourceVersion: field.string('Changes with each write.'),
  generation: field.integer('Rises when the spec changes.', 0, Number.MAX_SAFE_INTEGER),
  creationTimestamp: field.string('When the object was created.'),
  deletionTimestamp: field.string('When its deletion was asked for.'),
  labels: field.map('For selectors.', field.string('A value.', { format: 'labelValue' }), 'labelKey'),
  annotations: field.map('For tools.', field.string('A value.'), 'annotationKey'),
  finalizers: field.list('What must finish before the object goes.', field.string('A finalizer.')),
  ownerReferences: field.list('What the object depends on.', owner),
});
