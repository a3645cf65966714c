// A small StatefulSet: numbered pods that start, stop and roll in order, each with PVCs of its own.
import type { V1PersistentVolumeClaim } from '@kubernetes/client-node';
import { child, createObject, defineOperator, field, hasEnded, hold, isServing } from 'keelhook';
import { type ObjectOf, type ObjectSet, type Parent, type Pod, type PodTemplate, type Static } from 'keelhook';
import { persistentVolumeClaims, pods } from 'keelhook';

const spec = field.block('The desired pods.', {
  replicas: field.integer('How many.', 0, 1000),
  serviceName: field.string('The headless Service that gives them DNS names.', { format: 'serviceName' }),
  template: field.opaque<PodTemplate>('The pod.'),
  ...field.optional({
    volumeClaimTemplates: field.list('PVCs.', field.opaque<ObjectOf<V1PersistentVolumeClaim>>('One for each pod.')),
  }),
});
type CatSet = Parent<Static<typeof spec>>;

const labelsOf = ({ metadata }: CatSet) => ({ 'example.com/catset': metadata.name });
const ordinalOf = ({ metadata }: Pod) => Number(metadata.name.split('-').at(-1));

function podOf(parent: CatSet, name: string): Pod {
  const { template, serviceName, volumeClaimTemplates = [] } = parent.spec;
  const claimed = volumeClaimTemplates.map(({ metadata }) => ({
    name: metadata.name,
    persistentVolumeClaim: { claimName: `${metadata.name}-${name}` },
  }));
  const volumes = [...(template.spec?.volumes ?? []), ...claimed];
  const { labels, annotations } = template.metadata ?? {};
  return child(pods, {
    metadata: { name, labels: { ...labels, ...labelsOf(parent) }, annotations },
    spec: { containers: [], ...template.spec, hostname: name, subdomain: serviceName, volumes },
  });
}

/** Highest first, which is the order of a rolling update. */
function podsOf(parent: CatSet, replicas: number, children: ObjectSet): Pod[] {
  const wanted: Pod[] = [];
  let areLowerReady = true;
  for (let ordinal = 0; ordinal < replicas; ordinal++) {
    const name = `${parent.metadata.name}-${ordinal}`;
    const live = children.get(pods, name);
    if (live === undefined ? areLowerReady : !hasEnded(live)) wanted.unshift(podOf(parent, name));
    areLowerReady &&= live !== undefined && isServing(live);
  }
  const surplus = children.list(pods).filter((pod) => ordinalOf(pod) >= replicas);
  const [, ...waiting] = surplus.sort((a, b) => ordinalOf(b) - ordinalOf(a));
  return [...waiting.map(hold), ...wanted];
}

function statusOf(children: ObjectSet) {
  return { replicas: children.list(pods).length, readyReplicas: children.list(pods).filter(isServing).length };
}

export default defineOperator({
  name: 'catset',
  resource: { group: 'example.com', version: 'v1', kind: 'CatSet', plural: 'catsets', description: 'Numbered pods.' },
  schema: {
    spec,
    status: field.block('The pods.', {
      replicas: field.integer('How many exist.', 0, 1000),
      readyReplicas: field.integer('How many are ready.', 0, 1000),
    }),
  },
  children: [{ ...pods, update: 'RollingRecreate' }],
  permissions: [{ resource: persistentVolumeClaims, verbs: ['create'] }],
  related: (parent) => [{ resource: persistentVolumeClaims, labels: labelsOf(parent) }],
  plan({ parent, children, related }) {
    const wanted = podsOf(parent, parent.spec.replicas, children);
    // They are not children, so that the data outlives a scale-in and the CatSet.
    const effects = wanted
      .flatMap((pod) =>
        (parent.spec.volumeClaimTemplates ?? []).map((claim) => ({
          metadata: { name: `${claim.metadata.name}-${pod.metadata.name}`, labels: labelsOf(parent) },
          spec: claim.spec,
        })),
      )
      .filter(({ metadata }) => related.get(persistentVolumeClaims, metadata.name) === undefined)
      .map((claim) => createObject(persistentVolumeClaims, claim));
    return { children: wanted, effects, status: statusOf(children) };
  },
  finalize: ({ parent, children }) => ({
    children: podsOf(parent, 0, children),
    status: statusOf(children),
    finalized: children.list(pods).length === 0,
  }),
});
