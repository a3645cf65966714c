// The building blocks that several parts of the spec share.
import { type Container, countField, field, optionalBlock, type Static } from '../../../kit/index.ts';

export const MAX_REPLICAS = 1000;

/** Those that a description states. */
export const DEFAULTS = {
  repository: { pravega: 'docker.io/pravega/pravega', bookkeeper: 'docker.io/pravega/bookkeeper' },
  pullPolicy: 'Always',
  replicas: 1,
  maxUnavailable: 1,
  rollbackMinutes: 10,
  bookies: { fewest: 3, autoRecovery: true, storage: '10Gi' },
  storePvc: 'pravega-tier2',
  serviceType: 'LoadBalancer',
  pluginDirectory: '/opt/pravega/pluginlib',
} as const;

export const replicas = (description: string) => field.integer(description, 0, MAX_REPLICAS);
export const secretName = (use: string) => field.string(`The name of a Secret ${use}.`);
export const flags = (description: string) => field.list(description, field.string('One JVM flag.'));
export const properties = (description: string) => field.map(description, field.text("The property's value."));
export const variables = (description: string) => field.map(description, field.text('The value.'), 'fileName');
export const annotations = (description: string) => field.map(description, field.text('The value.'), 'annotationKey');
export const containers = (description: string) => field.list(description, field.opaque<Container>('As in a pod.'));
export const serviceType = (description: string) =>
  field.choice(description, ['', 'ClusterIP', 'NodePort', 'LoadBalancer']);

export const labels = (description: string) =>
  field.map(description, field.text('The value.', { format: 'labelValue' }), 'labelKey');

export const mountedSecret = (description: string) =>
  optionalBlock(description, {
    secret: secretName('in this namespace'),
    mountPath: field.string('Where it is mounted.'),
  });

export function image(repository: string) {
  const fields = field.optional({
    repository: field.string(`The image without a tag. Default: ${repository}.`),
    pullPolicy: field.choice(`When to pull. Default: ${DEFAULTS.pullPolicy}.`, ['', 'Always', 'IfNotPresent', 'Never']),
    tag: field.text('Images are tagged with spec.version, for which the Pravega tag is the default.'),
  });
  const imageSpec = field.block('Read where the field one level up is absent.', fields);
  return field.block('The image.', { ...fields, ...field.optional({ imageSpec }) });
}

export function pvcTemplate(use: string) {
  const amounts = (description: string) => field.block(description, { storage: field.quantity('Such as 10Gi.') });
  const accessMode = field.choice('A mode.', ['ReadWriteOnce', 'ReadOnlyMany', 'ReadWriteMany', 'ReadWriteOncePod']);
  return optionalBlock(`The PVC that each pod gets for ${use}. It cannot change.`, {
    accessModes: field.list('How the volume can be mounted.', accessMode),
    resources: optionalBlock('Its size.', { requests: amounts('Least.'), limits: amounts('Most.') }),
    storageClassName: field.string('Its class. Empty means none; absent means the default class.'),
    volumeAttributesClassName: field.string('Its attributes class.', { format: 'objectName' }),
    volumeMode: field.choice('Only a file system can be mounted.', ['Filesystem']),
    volumeName: field.string('A volume to bind.'),
    selector: field.opaque('Picks the volumes to bind, as in a PVC.'),
    dataSource: field.opaque('What fills the volume, as in a PVC.'),
    dataSourceRef: field.opaque('What fills the volume, as in a PVC.'),
  });
}

const probe = (description: string) =>
  optionalBlock(`${description} Fields left out of a given probe get the defaults of Kubernetes.`, {
    initialDelaySeconds: countField('The wait before the first check.'),
    periodSeconds: countField('The time between checks.'),
    failureThreshold: countField('How many failures in a row count.'),
    successThreshold: countField('How many successes in a row count.'),
    timeoutSeconds: countField('How long a check may take.'),
  });

export const probes = optionalBlock('The timing of the probes.', {
  readinessProbe: probe('Gates traffic.'),
  livenessProbe: probe('Restarts the container.'),
});

export const longTermStore = optionalBlock(
  `The long-term store. Its kind cannot change. Default: the PVC ${DEFAULTS.storePvc}, which you create.`,
  {
    filesystem: optionalBlock('A shared file system.', {
      persistentVolumeClaim: optionalBlock('A PVC that every segment store can mount. It is never deleted.', {
        claimName: field.string('Its name.'),
        readOnly: field.boolean('Mounts it read-only.'),
      }),
    }),
    ecs: optionalBlock('An ECS bucket.', {
      configUri: field.string('The endpoint and its parameters, for Pravega 0.7 and later.'),
      bucket: field.string('The bucket.'),
      prefix: field.string('The prefix of the objects, for Pravega 0.7 and later.'),
      credentials: secretName('with the keys ACCESS_KEY_ID and SECRET_KEY'),
      uri: field.string('The endpoint, before Pravega 0.7.'),
      root: field.string('The prefix of the objects, before Pravega 0.7.'),
      namespace: field.string('The ECS namespace, before Pravega 0.7.'),
    }),
    hdfs: optionalBlock('An HDFS directory.', {
      uri: field.string('The name node.'),
      root: field.string('The directory.'),
      replicationFactor: countField('How many copies HDFS keeps.'),
    }),
    custom: optionalBlock('Any other binding; not with managed bookies.', {
      options: properties('System properties for the segment stores.'),
      env: variables('Environment variables for the segment stores.'),
    }),
  },
);

/** The same fields once more, with a prefix to each name. */
export function prefixed<Prefix extends string, Fields extends object>(prefix: Prefix, fields: Fields) {
  const entries = Object.entries(fields).map(([name, schema]: [string, unknown]) => [prefix + name, schema]);
  return Object.fromEntries(entries) as { [Name in keyof Fields as `${Prefix}${Name & string}`]: Fields[Name] };
}

export type Image = Static<ReturnType<typeof image>>;
export type PvcTemplate = Static<ReturnType<typeof pvcTemplate>>;
export type Probes = Static<typeof probes>;
export type LongTermStore = Static<typeof longTermStore>;
