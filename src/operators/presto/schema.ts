import {
  affinityField,
  conditionsField,
  countField,
  envField,
  envFromField,
  field,
  imagePullSecretsField,
  MAX_INT32,
  nodePortField,
  nodeSelectorField,
  optionalBlock,
  podAnnotationsField,
  podOverridesField,
  pullPolicyField,
  resourcesField,
  serviceOptionFields,
  type Static,
  tolerationsField,
} from '../../kit/index.ts';

export const DEFAULTS = { image: 'docker.io/prestodb/presto:0.293', workers: 2, serviceType: 'ClusterIP' } as const;
export const AUTOSCALING_DEFAULTS = { minWorkers: 1, targetCPUUtilizationPercentage: 50 };
const MAX_WORKERS = 10_000;

const files = (description: string) => field.map(description, field.text("The file's content."), 'fileName');

const roleFields = field.optional({
  resources: resourcesField,
  etcConfig: files("Files for Presto's etc directory, by name, such as config.properties and jvm.config."),
  nodeSelector: nodeSelectorField,
  tolerations: tolerationsField,
  affinity: affinityField,
  annotations: podAnnotationsField,
  podOverrides: podOverridesField('these pods'),
});

const autoscaling = field.block('Adds a HorizontalPodAutoscaler that sets workers. Leave workers out when using it.', {
  maxWorkers: field.integer('The most workers.', 1, MAX_WORKERS),
  ...field.optional({
    minWorkers: field.integer(`The fewest workers. Default: ${AUTOSCALING_DEFAULTS.minWorkers}.`, 1, MAX_WORKERS),
    targetCPUUtilizationPercentage: field.integer(
      `The average CPU use to aim for, as a percentage of the workers' request. Default: ${AUTOSCALING_DEFAULTS.targetCPUUtilizationPercentage}.`,
      1,
      MAX_INT32,
    ),
  }),
});

const spec = optionalBlock('The cluster that is wanted.', {
  name: field.string('Has no effect: children are named after metadata.name, which is also the default.'),
  image: field.string(`The image of both roles. Default: ${DEFAULTS.image}.`, { format: 'image' }),
  layout: field.choice(
    'Where the image keeps its configuration. Default: prestodb for a prestodb/presto image, otherwise legacy.',
    ['prestodb', 'legacy'],
  ),
  imagePullPolicy: pullPolicyField("When to pull. Default: Always in the legacy layout, otherwise Kubernetes' own."),
  imagePullSecrets: imagePullSecretsField,
  serviceAccountName: field.string('The service account of both roles.', { format: 'objectName' }),
  serviceType: field.choice(`The type of the coordinator's Service. Default: ${DEFAULTS.serviceType}.`, [
    'ClusterIP',
    'NodePort',
    'LoadBalancer',
  ]),
  service: optionalBlock("Options of the coordinator's Service.", {
    ...serviceOptionFields,
    nodePorts: optionalBlock('Its node ports.', {
      http: nodePortField('of its first port'),
      https: nodePortField('of HTTPS, when HTTP is on too'),
    }),
  }),
  workers: field.integer(
    `How many workers. Default: ${DEFAULTS.workers}, or the current number in an update.`,
    0,
    MAX_WORKERS,
  ),
  autoscaling,
  coordinatorConfig: field.block("The coordinator's files, resources and placement.", roleFields),
  workerConfig: field.block("The workers' files, resources and placement.", {
    ...roleFields,
    ...field.optional({
      terminationGracePeriodSeconds: countField(
        'How long a leaving worker may take to finish its tasks. Default: twice shutdown.grace-period, plus 300.',
      ),
    }),
  }),
  catalogConfig: files('Files for etc/catalog in both roles, by name, such as hive.properties.'),
  catalogSecrets: field.list(
    'Secrets whose keys all become files in etc/catalog. Needs the prestodb layout.',
    field.string('The name of a Secret in this namespace.', { format: 'objectName' }),
  ),
  coresite: files('Files for /tmp in both roles, by name, such as core-site.xml. Catalogs refer to those paths.'),
  env: envField,
  envFrom: envFromField,
});

const status = field.block('The cluster as it was last seen.', {
  availableWorkers: countField('How many workers are ready.'),
  workers: countField('How many worker pods exist.'),
  selector: field.string('Selects the worker pods, for autoscalers.'),
  endpoint: field.string("The coordinator's address inside the cluster."),
  conditions: conditionsField,
});

export const schema = { spec, status };

export type WrittenSpec = Static<typeof spec>;
export type Status = Static<typeof status>;
