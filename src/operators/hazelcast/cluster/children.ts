import {
  type Affinity,
  child,
  type ClientService,
  type Container,
  disruptionBudget,
  hashOf,
  HOSTNAME_LABEL,
  isBelow,
  type JsonRecord,
  type KubeObject,
  type PodDisruptionBudget,
  type PodTemplate,
  preferApart,
  restrictedContainer,
  restrictedPod,
  type Secret,
  secrets,
  type Service,
  services,
  type StatefulSet,
  statefulSets,
  unexpanded,
  withPodOverrides,
} from '../../../kit/index.ts';
import { writeConfig } from '../config-file.ts';
import { CHECKSUM_ANNOTATION, CONFIG_DIRECTORY, CONFIG_FILE, labelsOf, NAMED_PORTS, PORTS } from '../names.ts';
import { memberConfig } from './config.ts';
import { type Hazelcast, imageOf, licenseSecretOf, type Spec } from './defaults.ts';
import { javaOptions } from './jvm.ts';

const NOBODY = 65_534;
const GRACE_SECONDS = 600;
const [CONFIG_VOLUME, TMP_VOLUME] = ['hazelcast-storage', 'tmp'];

export function defaultAffinity({ metadata: { name } }: Hazelcast): Affinity {
  return preferApart({ topologyKey: HOSTNAME_LABEL, labelSelector: { matchLabels: labelsOf(name) } });
}

/** A lone member has none: it would only get in the way of a drain. */
export function budgets(hazelcast: Hazelcast): PodDisruptionBudget[] {
  const { metadata, spec } = hazelcast;
  return spec.clusterSize < 2 ? [] : [disruptionBudget(childMetadata(hazelcast), labelsOf(metadata.name))];
}

/** `affinity` is for a spec that has none. */
export function statefulSet(hazelcast: Hazelcast, affinity?: Affinity): StatefulSet {
  const { name } = hazelcast.metadata;
  return child(statefulSets, {
    metadata: childMetadata(hazelcast),
    spec: {
      replicas: hazelcast.spec.clusterSize,
      serviceName: name,
      podManagementPolicy: 'Parallel',
      selector: { matchLabels: labelsOf(name) },
      template: withPodOverrides(ownPodTemplate(hazelcast, affinity), hazelcast.spec.podOverrides),
    },
  });
}

export function ownPodTemplate(hazelcast: Hazelcast, affinity: Affinity | undefined): PodTemplate {
  const { metadata, spec } = hazelcast;
  const { labels, annotations } = childMetadata(hazelcast);
  // Without the data structures, which running members get over the wire.
  const checksum = hashOf(memberConfig(hazelcast));
  return {
    metadata: { labels, annotations: { ...annotations, [CHECKSUM_ANNOTATION]: checksum } },
    spec: {
      ...spec.scheduling,
      affinity: spec.scheduling?.affinity ?? affinity,
      containers: [container(spec)],
      volumes: [
        { name: CONFIG_VOLUME, secret: { secretName: metadata.name } },
        { name: TMP_VOLUME, emptyDir: {} },
      ],
      securityContext: restrictedPod({ runAsUser: NOBODY, fsGroup: NOBODY }),
      serviceAccountName: spec.serviceAccountName,
      imagePullSecrets: spec.imagePullSecrets,
      // A Service named hz would set HZ_ variables, which a member takes for configuration.
      enableServiceLinks: false,
      terminationGracePeriodSeconds: GRACE_SECONDS,
    },
  };
}

function container(spec: Spec): Container {
  return {
    name: 'hazelcast',
    image: imageOf(spec),
    imagePullPolicy: spec.imagePullPolicy,
    env: environment(spec),
    ports: NAMED_PORTS.map(({ name, port }) => ({ name, containerPort: port })),
    resources: spec.resources,
    volumeMounts: [
      { name: CONFIG_VOLUME, mountPath: CONFIG_DIRECTORY },
      { name: TMP_VOLUME, mountPath: '/tmp' },
    ],
    securityContext: { ...restrictedContainer(), readOnlyRootFilesystem: true },
    livenessProbe: probe('node-state'),
    // A tag such as `5` is the latest of its series.
    readinessProbe: probe(/^\d+\.\d/.test(spec.version) && isBelow(spec.version, '5.2.1') ? 'node-state' : 'ready'),
  };
}

function environment(spec: Spec): Container['env'] {
  const license = licenseSecretOf(spec);
  return [
    { name: 'JAVA_OPTS', value: unexpanded(javaOptions(spec.jvm).join(' ')) },
    { name: 'LOGGING_LEVEL', value: spec.loggingLevel },
    ...(license === undefined
      ? []
      : [{ name: 'HZ_LICENSEKEY', valueFrom: { secretKeyRef: { name: license, key: 'license-key' } } }]),
    ...(spec.env ?? []),
  ];
}

function probe(check: string): Container['livenessProbe'] {
  const httpGet = { path: `/hazelcast/health/${check}`, port: PORTS.rest };
  return { httpGet, periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 10 };
}

function childMetadata({ metadata: { name }, spec }: Hazelcast): KubeObject['metadata'] {
  return { name, labels: { ...spec.labels, ...labelsOf(name) }, annotations: spec.annotations };
}

export function secret(hazelcast: Hazelcast, structureSections: JsonRecord): Secret {
  const text = writeConfig({ ...memberConfig(hazelcast), ...structureSections });
  return child(secrets, {
    metadata: childMetadata(hazelcast),
    data: { [CONFIG_FILE]: Buffer.from(text).toString('base64') },
  });
}

export function service(hazelcast: Hazelcast): Service {
  return child(services, {
    metadata: childMetadata(hazelcast),
    spec: {
      clusterIP: 'None',
      // A member is ready only after it has found the others.
      publishNotReadyAddresses: true,
      selector: labelsOf(hazelcast.metadata.name),
      ports: NAMED_PORTS.map(({ name, port }) => ({ name, protocol: 'TCP', port, targetPort: port })),
    },
  });
}

/** A Service of its own, as the members' is headless and leads to unready pods too. */
export function clientServices(hazelcast: Hazelcast): ClientService[] {
  const { metadata, spec } = hazelcast;
  if (spec.service === undefined) return [];
  const own = child(services, {
    metadata: { ...childMetadata(hazelcast), name: `${metadata.name}-client` },
    spec: {
      type: spec.service.type ?? 'ClusterIP',
      selector: labelsOf(metadata.name),
      ports: [{ name: 'hazelcast', protocol: 'TCP', port: PORTS.client, targetPort: PORTS.client }],
    },
  });
  return [{ service: own, options: spec.service, path: ['spec', 'service'] }];
}
