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
export const DEFAULT_TRINO_IMAGE = 'docker.io/trinodb/trino:483';
export const DEFAULT_PASSWORD_KEY = 'password.db';
export const DEFAULT_REFRESH_SECONDS = 30;
export const AUTOSCALING_DEFAULTS = { minWorkers: 1, targetCPUUtilizationPercentage: 50 };
const MAX_WORKERS = 10_000;

const files = (description: string) => field.map(description, field.text("The file's content."), 'fileName');

const roleFields = field.optional({
  resources: resourcesField,
  etcConfig: files("Files for the server's etc directory, by name, such as config.properties and jvm.config."),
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

const secretName = (description: string) => field.string(description, { format: 'objectName' });

const features = {
  tls: field.block('HTTPS for clients. The Service then has only that port, and workers use <name>-discovery.', {
    secretName: secretName('A Secret in this namespace with tls.crt and tls.key, as cert-manager writes it.'),
  }),
  authentication: field.block('Sign-in for clients. Needs tls, or forwardedHeaders behind a proxy that ends TLS.', {
    passwordSecret: field.block('A password file with user:hash on each line. An edit restarts nothing.', {
      name: secretName('A Secret in this namespace.'),
      ...field.optional({ key: field.string(`Its key. Default: ${DEFAULT_PASSWORD_KEY}.`, { format: 'fileName' }) }),
    }),
  }),
  accessControl: field.block('File-based access control on the coordinator.', {
    rules: field.string('The JSON file of rules. An edit restarts nothing.'),
    ...field.optional({
      refreshSeconds: field.integer(`How often the file is read. Default: ${DEFAULT_REFRESH_SECONDS}.`, 1, 86_400),
    }),
  }),
  resourceGroups: field.string('The JSON file with rootGroups and selectors. An edit restarts the coordinator.'),
  forwardedHeaders: field.boolean(
    'Whether the coordinator trusts the X-Forwarded headers of a proxy. Trino needs this behind an Ingress. Default: false.',
  ),
  metrics: optionalBlock("Trino's own metrics, at /metrics on the HTTP port of both roles.", {
    enabled: field.boolean('Whether Prometheus may read them. Default: false.'),
    podMonitor: optionalBlock('The PodMonitor, which needs the setting podMonitors.', {
      enabled: field.boolean('Whether to make it. Default: true.'),
      intervalSeconds: field.integer("The time between scrapes. Default: Prometheus's own.", 1, 86_400),
      labels: field.map(
        'Its labels, for a Prometheus to select.',
        field.text('A value.', { format: 'labelValue' }),
        'labelKey',
      ),
    }),
  }),
  spill: field.block('Lets queries that run out of memory write to an emptyDir.', {
    sizeLimit: field.quantity("The volume's size on each pod. Queries fail at 90% of it, before the pod is evicted."),
  }),
};

const spec = optionalBlock('The cluster that is wanted.', {
  name: field.string('Has no effect: children are named after metadata.name, which is also the default.'),
  image: field.string(
    `The image of both roles. Default: ${DEFAULTS.image}, or ${DEFAULT_TRINO_IMAGE} in the trino layout.`,
    { format: 'image' },
  ),
  layout: field.choice(
    'Where the image keeps its configuration. Default: prestodb for a prestodb/presto image, trino for a newly named trinodb/trino image, otherwise legacy.',
    ['prestodb', 'trino', 'legacy'],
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
      http: nodePortField('of its first port, unless tls is set'),
      https: nodePortField('of HTTPS, with tls or when HTTP is on too'),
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
    'Secrets whose keys all become files in etc/catalog. Not in the legacy layout.',
    field.string('The name of a Secret in this namespace.', { format: 'objectName' }),
  ),
  coresite: files('Files for /tmp in both roles, by name, such as core-site.xml. Catalogs refer to those paths.'),
  env: envField,
  envFrom: envFromField,
  ...features,
});

const status = field.block('The cluster as it was last seen.', {
  availableWorkers: countField('How many workers are ready.'),
  workers: countField('How many worker pods exist.'),
  selector: field.string('Selects the worker pods, for autoscalers.'),
  endpoint: field.string("The coordinator's address inside the cluster."),
  ...field.optional({
    activeWorkers: countField('How many workers a Trino coordinator gives work to, if it answered.'),
  }),
  conditions: conditionsField,
});

const settingsSchema = field.block('Choices for all PrestoClusters.', {
  podMonitors: field.boolean("Whether clusters with metrics get a PodMonitor. It needs the Prometheus operator's CRD."),
});

export const schema = { spec, status };
export const settings = { schema: settingsSchema, defaults: { podMonitors: false } };

export type WrittenSpec = Static<typeof spec>;
export type Settings = Static<typeof settingsSchema>;
export type Status = Static<typeof status>;
