// What the API server will not update in Kubernetes' own kinds. Metacontroller retries such a write for ever.
import { KeelhookError } from '../kit/base/errors.ts';
import { isRecord, type JsonRecord, listAt, sameJson, sortedKeys, textAt, valueAt } from '../kit/base/json.ts';
import { type KubeObject, splitApiVersion } from '../kit/kube/objects.ts';
import { compareQuantities } from '../kit/kube/quantity.ts';

export class RefusedUpdate extends KeelhookError {
  readonly child: string;
  readonly field: string;

  constructor(parentKind: string, child: string, field: string) {
    const remedy = "Give its kind update: 'Recreate', put a hash of the field in its name, or deny the edit";
    super('InvalidPlan', `${parentKind}: the API server will not change ${field} of ${child}. ${remedy}`);
    this.child = child;
    this.field = field;
  }
}

/** Names a field that may not change as it does. */
type Rule = (live: KubeObject, next: KubeObject) => string | undefined;

/** What the server fills in, so that to spell it out is no change. */
const DEFAULTS: Readonly<JsonRecord> = {
  'Job spec.completionMode': 'NonIndexed',
  'Job spec.completions': 1,
  'PersistentVolumeClaim spec.volumeMode': 'Filesystem',
  'PersistentVolume spec.volumeMode': 'Filesystem',
  'Pod spec.dnsPolicy': 'ClusterFirst',
  'Pod spec.restartPolicy': 'Always',
  'PriorityClass preemptionPolicy': 'PreemptLowerPriority',
  'Secret type': 'Opaque',
  'StatefulSet spec.podManagementPolicy': 'OrderedReady',
  'StorageClass reclaimPolicy': 'Delete',
  'StorageClass volumeBindingMode': 'Immediate',
};

function at(object: KubeObject, field: string): unknown {
  return valueAt(object, field.split('.')) ?? DEFAULTS[`${object.kind} ${field}`];
}

function fixed(...fields: string[]): Rule {
  return (live, next) => fields.find((field) => !sameJson(at(live, field), at(next, field)));
}

/** They may be given later, but not changed. */
function fixedOnceSet(...fields: string[]): Rule {
  return (live, next) => fixed(...fields.filter((field) => at(live, field) !== undefined))(live, next);
}

function fixedBut(block: string, open: readonly string[]): Rule {
  return (live, next) => {
    const keys = sortedKeys({ ...(at(live, block) as JsonRecord), ...(at(next, block) as JsonRecord) });
    return fixed(...keys.filter((key) => !open.includes(key)).map((key) => `${block}.${key}`))(live, next);
  };
}

function unless(isExempt: (live: KubeObject, next: KubeObject) => boolean, rule: Rule): Rule {
  return (live, next) => (isExempt(live, next) ? undefined : rule(live, next));
}

const onlyImages: Rule = (live, next) =>
  ['containers', 'initContainers']
    .map((key) => `spec.${key}`)
    .find((field) => {
      const [before, after] = [live, next].map((pod) =>
        listAt(pod, field.split('.'))
          .filter(isRecord)
          .map((one) => ({ ...one, image: '' })),
      );
      return !sameJson(before, after);
    });

const onlyMoreTolerations: Rule = (live, next) => {
  const [before = [], after = []] = [live, next].map((pod) =>
    listAt(pod, ['spec', 'tolerations'])
      .filter(isRecord)
      .map((one) => ({ ...one, tolerationSeconds: 0 })),
  );
  return before.every((old) => after.some((kept) => sameJson(old, kept))) ? undefined : 'spec.tolerations';
};

const STORAGE = 'spec.resources.requests.storage';

const neverSmaller: Rule = (live, next) => {
  const [before, after] = [live, next].map((pvc) => textAt(pvc, ...STORAGE.split('.')));
  return before !== undefined && after !== undefined && compareQuantities(after, before) < 0 ? STORAGE : undefined;
};

/** A Service that leaves its address out keeps the one that it was given, and that is never `None`. */
const sameAddress: Rule = (live, next) => {
  const [before, after] = [live, next].map((service) => at(service, 'spec.clusterIP'));
  const hasNoAddress = [live, next].some((service) => at(service, 'spec.type') === 'ExternalName');
  return hasNoAddress || after === undefined || after === before ? undefined : 'spec.clusterIP';
};

const sealed = unless((live) => at(live, 'immutable') !== true, fixed('immutable', 'data', 'binaryData'));
const isWaiting = (job: KubeObject): boolean =>
  at(job, 'spec.suspend') === true && at(job, 'status.startTime') === undefined;
const isElastic = (_live: KubeObject, job: KubeObject): boolean =>
  at(job, 'spec.completionMode') === 'Indexed' && at(job, 'spec.completions') === at(job, 'spec.parallelism');

const RULES = new Map<string, readonly Rule[]>(
  Object.entries({
    '/ConfigMap': [sealed],
    '/Secret': [sealed, fixed('type')],
    '/Service': [
      sameAddress,
      unless((...both) => both.some((one) => at(one, 'spec.type') !== 'LoadBalancer'), fixed('spec.loadBalancerClass')),
    ],
    '/Pod': [
      fixedBut('spec', ['containers', 'initContainers', 'tolerations', 'activeDeadlineSeconds', 'schedulingGates']),
      onlyImages,
      onlyMoreTolerations,
    ],
    '/PersistentVolumeClaim': [
      fixedBut('spec', ['resources', 'storageClassName', 'volumeName', 'volumeAttributesClassName']),
      fixedOnceSet('spec.storageClassName', 'spec.volumeName'),
      neverSmaller,
    ],
    '/PersistentVolume': [
      fixedBut('spec', [
        'accessModes',
        'capacity',
        'claimRef',
        'mountOptions',
        'nodeAffinity',
        'persistentVolumeReclaimPolicy',
        'storageClassName',
        'volumeAttributesClassName',
      ]),
      fixedOnceSet('spec.nodeAffinity'),
    ],
    '/ResourceQuota': [fixed('spec.scopes')],
    'apps/DaemonSet': [fixed('spec.selector')],
    'apps/Deployment': [fixed('spec.selector')],
    'apps/ReplicaSet': [fixed('spec.selector')],
    'apps/StatefulSet': [
      fixed('spec.selector', 'spec.serviceName', 'spec.podManagementPolicy', 'spec.volumeClaimTemplates'),
    ],
    'batch/Job': [
      fixed('spec.selector', 'spec.completionMode', 'spec.podFailurePolicy', 'spec.backoffLimitPerIndex'),
      unless(isElastic, fixed('spec.completions')),
      unless(isWaiting, fixed('spec.template')),
      fixedBut('spec.template.spec', ['affinity', 'nodeSelector', 'schedulingGates', 'tolerations']),
    ],
    'discovery.k8s.io/EndpointSlice': [fixed('addressType')],
    'networking.k8s.io/IngressClass': [fixed('spec.controller')],
    'node.k8s.io/RuntimeClass': [fixed('handler')],
    'rbac.authorization.k8s.io/ClusterRoleBinding': [fixed('roleRef')],
    'rbac.authorization.k8s.io/RoleBinding': [fixed('roleRef')],
    'scheduling.k8s.io/PriorityClass': [fixed('value', 'preemptionPolicy')],
    'storage.k8s.io/StorageClass': [fixed('provisioner', 'parameters', 'reclaimPolicy', 'volumeBindingMode')],
  }),
);

/** A field for which the API server would refuse to replace `live` with `next`. */
export function immutableField(live: KubeObject, next: KubeObject): string | undefined {
  const rules = RULES.get(`${splitApiVersion(live.apiVersion).group}/${live.kind}`) ?? [];
  return rules.map((rule) => rule(live, next)).find((field) => field !== undefined);
}
