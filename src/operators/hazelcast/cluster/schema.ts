import {
  affinityField,
  conditionsField,
  countField,
  envField,
  field,
  imagePullSecretsField,
  nodePortField,
  nodeSelectorField,
  optionalBlock,
  podOverridesField,
  pullPolicyField,
  resourcesField,
  serviceOptionFields,
  type Static,
  tolerationsField,
  topologySpreadField,
} from '../../../kit/index.ts';
import { DEFAULT_CLUSTER_NAME } from '../names.ts';

export const DEFAULTS = {
  clusterSize: 3,
  version: '5.4.0',
  clusterName: DEFAULT_CLUSTER_NAME,
  imagePullPolicy: 'IfNotPresent',
  loggingLevel: 'INFO',
} as const;
export const JET_DEFAULTS = { enabled: true, resourceUploadEnabled: false };
export const EXPOSURE_DEFAULTS = {
  type: 'Smart',
  discoveryServiceType: 'LoadBalancer',
  memberAccess: 'NodePortExternalIP',
} as const;
const MAX_MEMBERS = 300;

const share = (description: string) => field.text(`${description}, as a percentage of the container's memory.`);

const jvm = optionalBlock('Options for the Java virtual machine.', {
  memory: optionalBlock('The size of the heap.', {
    initialRAMPercentage: share('The heap at start'),
    minRAMPercentage: share('The largest heap in a very small container'),
    maxRAMPercentage: share('The largest heap'),
  }),
  gc: optionalBlock('Garbage collection.', {
    logging: field.boolean('Whether each collection is logged.'),
    collector: field.choice('The collector.', ['Serial', 'Parallel', 'G1']),
  }),
  args: field.list('More arguments.', field.string('One argument, without white space.')),
});

const exposeExternally = optionalBlock('Lets clients outside Kubernetes connect, once any of its fields is set.', {
  type: field.choice(`Smart gives each member an address; Unisocket one to all. Default: ${EXPOSURE_DEFAULTS.type}.`, [
    'Smart',
    'Unisocket',
  ]),
  discoveryServiceType: field.choice(
    `The type of the Service <name>, which clients dial first. Default: ${EXPOSURE_DEFAULTS.discoveryServiceType}.`,
    ['LoadBalancer', 'NodePort'],
  ),
  memberAccess: field.choice(`For Smart, how each member is reached. Default: ${EXPOSURE_DEFAULTS.memberAccess}.`, [
    'NodePortExternalIP',
    'NodePortNodeName',
    'LoadBalancer',
  ]),
});

const spec = optionalBlock(
  'The cluster that is wanted. While any field that is not listed here is set, nothing is created or changed.',
  {
    clusterSize: field.integer(
      `How many members. Default: ${DEFAULTS.clusterSize}, or the current number in an update.`,
      0,
      MAX_MEMBERS,
    ),
    repository: field.string(
      'The image, without its tag. Default: docker.io/hazelcast/hazelcast, or hazelcast-enterprise with a licence.',
      { format: 'image' },
    ),
    version: field.string(`The image's tag. Default: ${DEFAULTS.version}.`, { format: 'image' }),
    licenseKeySecretName: field.string('A Secret whose key license-key holds an Enterprise licence.'),
    licenseKeySecret: field.string('The former name of licenseKeySecretName.'),
    clusterName: field.string(`What members and clients must both name. Default: ${DEFAULTS.clusterName}.`, {
      minLength: 1,
    }),
    properties: field.map("Hazelcast's system properties. A change restarts the members.", field.text('A value.')),
    imagePullPolicy: pullPolicyField(`When to pull. Default: ${DEFAULTS.imagePullPolicy}.`),
    imagePullSecrets: imagePullSecretsField,
    resources: resourcesField,
    serviceAccountName: field.string("The members' service account. It needs no permissions.", {
      format: 'objectName',
    }),
    scheduling: optionalBlock('Where the members run.', {
      affinity: affinityField,
      tolerations: tolerationsField,
      nodeSelector: nodeSelectorField,
      topologySpreadConstraints: topologySpreadField,
    }),
    loggingLevel: field.choice(`How much the members log. Default: ${DEFAULTS.loggingLevel}.`, [
      'OFF',
      'FATAL',
      'ERROR',
      'WARN',
      'INFO',
      'DEBUG',
      'TRACE',
      'ALL',
    ]),
    env: envField,
    labels: field.map('For the children and the pods.', field.text('A value.', { format: 'labelValue' }), 'labelKey'),
    annotations: field.map('For the children and the pods.', field.text('A value.'), 'annotationKey'),
    podOverrides: podOverridesField('the members'),
    service: optionalBlock('Adds the Service <name>-client, with one address for all members.', {
      type: field.choice('Its type. Default: ClusterIP.', ['ClusterIP', 'NodePort', 'LoadBalancer']),
      ...serviceOptionFields,
      nodePort: nodePortField('of the Service'),
    }),
    exposeExternally,
    highAvailabilityMode: field.choice(
      'Keeps backups on another node, or in another zone. It cannot change while there are members. Default: neither.',
      ['NODE', 'ZONE', ''],
    ),
    jvm,
    jet: optionalBlock('The stream processing engine.', {
      enabled: field.boolean(`Whether it runs. Default: ${JET_DEFAULTS.enabled}.`),
      resourceUploadEnabled: field.boolean(
        `Whether clients may upload code with a job. Default: ${JET_DEFAULTS.resourceUploadEnabled}.`,
      ),
    }),
    agent: field.opaque("Has no effect: the vendor's sidecar is not run."),
  },
);

const member = optionalBlock('One pod.', {
  podName: field.string("The pod's name."),
  ip: field.string("The pod's address."),
  externalAddress: field.string('The address that the member gives to clients, with Smart exposure.'),
  connected: field.boolean('Whether the member let Keelhook in.'),
  uid: field.string("The member's UUID."),
  version: field.string('The version that the member reports.'),
  restartCount: countField('How often its container has restarted.'),
  reason: field.string('Why its container is not running, as one word.'),
  message: field.string('Why it is not connected.'),
  state: field.string("Set only by the vendor's operator."),
  master: field.boolean("Set only by the vendor's operator."),
  lite: field.boolean("Set only by the vendor's operator."),
  ownedPartitions: countField("Set only by the vendor's operator."),
});

const status = optionalBlock('The cluster as it was last seen.', {
  phase: field.choice('Running once all members are ready and form one cluster.', [
    'Pending',
    'Running',
    'Failed',
    'Terminating',
  ]),
  message: field.string('Why it is not running.'),
  members: field.list('The pods, by name.', member),
  externalAddresses: field.string("With exposeExternally: the address to dial and then the members', with commas."),
  hazelcastClusterStatus: optionalBlock('A summary.', {
    readyMembers: field.string('Connected and wanted members, such as 2/3.'),
  }),
  clusterSize: countField('How many pods exist.'),
  selector: field.string('Selects the pods, for autoscalers.'),
  conditions: conditionsField,
});

export const schema = { spec, status };

export type WrittenSpec = Static<typeof spec>;
export type Status = Static<typeof status>;
export type MemberStatus = Static<typeof member>;
