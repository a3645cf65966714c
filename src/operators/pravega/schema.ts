import {
  affinityField,
  conditionsField,
  countField,
  envField,
  field,
  nodePortField,
  optionalBlock,
  podOverridesField,
  podSecurityContextField,
  resourcesField,
  serviceOptionFields,
  type Static,
  tolerationsField,
  type Volume,
} from '../../kit/index.ts';
import * as part from './fields/schema.ts';

const { DEFAULTS } = part;

const bookkeeper = optionalBlock('Bookies for Keelhook to run, as in v1alpha1. Ignored with a bookkeeperUri.', {
  image: part.image(DEFAULTS.repository.bookkeeper),
  replicas: part.replicas(
    `How many bookies; at least ${DEFAULTS.bookies.fewest}. They leave one at a time, and are drained.`,
  ),
  storage: optionalBlock(`Each bookie's PVCs. Default: ${DEFAULTS.bookies.storage} each.`, {
    ledgerVolumeClaimTemplate: part.pvcTemplate('ledgers'),
    journalVolumeClaimTemplate: part.pvcTemplate('the journal'),
    indexVolumeClaimTemplate: part.pvcTemplate('the index'),
  }),
  autoRecovery: field.boolean(
    `Whether bookies copy a lost bookie's ledgers. Default: ${DEFAULTS.bookies.autoRecovery}.`,
  ),
  serviceAccountName: field.string('The service account of the bookies.'),
  resources: resourcesField,
  podOverrides: podOverridesField('the bookies'),
  options: part.variables('BookKeeper settings. Each becomes the variable BK_<key>.'),
  bookkeeperJVMOptions: optionalBlock('JVM flags, merged into the built-in ones.', {
    memoryOpts: part.flags('For memory.'),
    gcOpts: part.flags('For the garbage collector.'),
    gcLoggingOpts: part.flags('For its log.'),
    extraOpts: part.flags('Any others.'),
  }),
});

const roleFields = {
  Replicas: part.replicas(`How many pods. Default: ${DEFAULTS.replicas}.`),
  ServiceAccountName: field.string('The service account of these pods.'),
  Resources: resourcesField,
  PodOverrides: podOverridesField('these pods'),
  ExtServiceType: part.serviceType('Overrides externalAccess.type.'),
  SvcAnnotations: part.annotations('Annotations for the external Services.'),
};

const betaRoleFields = {
  PodLabels: part.labels('Labels for these pods and their objects.'),
  PodAnnotations: part.annotations('Annotations for these pods.'),
  PodAffinity: affinityField,
  PodTolerations: tolerationsField,
  SecurityContext: podSecurityContextField,
  InitContainers: part.containers('Init containers for these pods.'),
  Probes: part.probes,
};

const betaFields = field.optional({
  ...part.prefixed('controller', betaRoleFields),
  ...part.prefixed('segmentStore', betaRoleFields),
  maxUnavailableControllerReplicas: countField(
    `How many controllers may be evicted at once. Default: ${DEFAULTS.maxUnavailable}.`,
  ),
  maxUnavailableSegmentStoreReplicas: countField(
    `How many segment stores may be evicted at once. Default: ${DEFAULTS.maxUnavailable}.`,
  ),
  rollbacktimeout: countField(
    `Minutes without progress after which an upgrade or rollback fails, or a restart is reported as halted. Default: ${DEFAULTS.rollbackMinutes}.`,
  ),
  controllerSvcNameSuffix: field.string("Ends the name of the controller's Service. It cannot change."),
  segmentStoreStsNameSuffix: field.string("Ends the name of the segment stores' StatefulSet. It cannot change."),
  segmentStoreHeadlessSvcNameSuffix: field.string('Ends the name of their headless Service. It cannot change.'),
  controllerEnvVars: envField,
  segmentStoreContainerEnv: envField,
  segmentStoreEnvVars: field.string('The name of a ConfigMap whose keys become variables of the segment stores.'),
  segmentStoreSecret: part.mountedSecret('A Secret for the segment stores: files with a mountPath, else variables.'),
  influxDBSecret: part.mountedSecret("A Secret with InfluxDB's username and password."),
  authImplementations: optionalBlock('Authentication plug-ins for the controller.', {
    mountPath: field.string(`Where they are put. Default: ${DEFAULTS.pluginDirectory}.`),
    authHandlers: field.list(
      'Images to copy them from.',
      optionalBlock('One plug-in.', {
        image: field.string('An image with /bin/sh and cp.'),
        source: field.string('The files to copy; a glob is allowed.'),
      }),
    ),
  }),
  segmentStoreContainers: part.containers('Further containers for the segment store pods.'),
  segmentStoreAdditionalVolumes: field.list('Further volumes for them.', field.opaque<Volume>('As in a pod.')),
  segmentStoreLoadBalancerIP: field.string('One address for all segment stores, each on ports of its own.'),
  segmentStoreExternalTrafficPolicy: field.string('Cluster, or by default Local.'),
});

/** The fields of `spec.pravega` that a cluster with managed bookies ignores. */
export const BETA_FIELDS: readonly string[] = Object.keys(betaFields);

const pravega = field.block('The controllers and the segment stores.', {
  ...field.optional({
    ...part.prefixed('controller', roleFields),
    ...part.prefixed('segmentStore', roleFields),
    controllerService: optionalBlock("Options of the controller's Service.", {
      ...serviceOptionFields,
      nodePorts: optionalBlock('Its node ports.', {
        grpc: nodePortField('for clients'),
        rest: nodePortField('of REST'),
      }),
    }),
    segmentStoreService: optionalBlock(
      "Options of each segment store's Service, or without external access, of their headless one.",
      {
        ...serviceOptionFields,
        nodePorts: optionalBlock('Those of the first segment store. Each further one gets the next numbers.', {
          server: nodePortField('for clients'),
          cli: nodePortField('of the admin gateway'),
        }),
      },
    ),
    image: part.image(DEFAULTS.repository.pravega),
    debugLogging: field.boolean('Sets the log level to DEBUG.'),
    options: part.properties('Java system properties for both.'),
    controllerjvmOptions: part.flags("The controller's JVM flags."),
    controllerJvmOptions: part.flags('Read when controllerjvmOptions is empty.'),
    segmentStoreJVMOptions: part.flags("The segment stores' JVM flags."),
    cacheVolumeClaimTemplate: part.pvcTemplate('its cache, with managed bookies or before Pravega 0.7.0'),
    tier2: part.longTermStore,
    longtermStorage: part.longTermStore,
  }),
  ...betaFields,
});

const spec = optionalBlock('The cluster that is wanted.', {
  version: field.string("Pravega's version, and the tag of every image. A change starts an upgrade."),
  zookeeperUri: field.string('Your ZooKeeper, as host:port, or several separated by commas.'),
  bookkeeperUri: field.string('Bookies that you run, as host:port separated by commas. Segment stores await them.'),
  externalAccess: optionalBlock('Access from outside Kubernetes.', {
    enabled: field.boolean('Gives each segment store a Service of its own.'),
    type: part.serviceType(`The type of the Services. Default: ${DEFAULTS.serviceType}.`),
    domainName: field.string('A domain under which external-dns names the segment stores.'),
  }),
  reservedPortList: field.list('Ports to skip on a shared address.', field.integer('A port.', 1, 65_535)),
  tls: optionalBlock('Certificates to mount. Options turn TLS on.', {
    static: optionalBlock('Secrets that you provide.', {
      controllerSecret: part.secretName("for the controller's /etc/secret-volume"),
      segmentStoreSecret: part.secretName("for the segment stores' /etc/secret-volume"),
      caBundle: part.secretName("for the segment stores' /etc/secret-volume/ca-bundle"),
    }),
  }),
  authentication: optionalBlock('Authentication of clients.', {
    enabled: field.boolean('Whether clients must authenticate.'),
    passwordAuthSecret: part.secretName("for the controller's /etc/auth-passwd-volume"),
    controllerTokenSecret: part.secretName("for the controller's /etc/controller-auth-volume"),
    segmentStoreTokenSecret: part.secretName("for the segment stores' /etc/ss-auth-volume"),
  }),
  bookkeeper,
  pravega,
});

const condition = field.block('One aspect of the current state.', {
  ...conditionsField.items.properties,
  ...field.optional({ lastUpdateTime: field.string('When the status, reason or message last changed.') }),
});

const podNames = (description: string) => field.list(description, field.string("A pod's name."));

const status = optionalBlock('The cluster as it was last seen.', {
  currentVersion: field.string('The last version that every component reached.'),
  targetVersion: field.string('Where the upgrade or rollback under way leads.'),
  versionHistory: field.list('The versions that have run, oldest first.', field.string('A version.')),
  replicas: countField('How many pods are wanted.'),
  currentReplicas: countField('How many exist.'),
  readyReplicas: countField('How many are ready.'),
  members: optionalBlock('The pods.', { ready: podNames('Ready.'), unready: podNames('Not ready.') }),
  cleanupRequestTime: field.string('Since when the ZooKeeper clean-up Job has been asked for, and not seen.'),
  conditions: field.list('What holds now, and why.', condition),
});

export const schema = { spec, status };

export const settings = {
  schema: field.block('Choices for every PravegaCluster.', {
    zookeeperCleanup: field.boolean('Whether deleting a cluster removes its znodes.'),
    zookeeperImage: field.string('An image with zkCli.sh 3.7 or later on its PATH.', { format: 'image' }),
  }),
  defaults: { zookeeperCleanup: true, zookeeperImage: 'docker.io/zookeeper:3.9.3' },
};

export type WrittenSpec = Static<typeof spec>;
export type PravegaSpec = Static<typeof pravega>;
export type BookkeeperSpec = Static<typeof bookkeeper>;
export type Status = Static<typeof status>;
export type Condition = Static<typeof condition>;
export type Settings = Static<typeof settings.schema>;
