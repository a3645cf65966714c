// Checked by `npm run typecheck`, and never run. Each @ts-expect-error is a slip that the compiler must refuse.
import type { V1Ingress, V1NetworkPolicy } from '@kubernetes/client-node';
import { child, condition, conditionsField, configMaps, defineOperator, emitEvent, field } from 'keelhook';
import { type KubeObject, ObjectSet, type Operator, operators, type Parent, problem, resourceType } from 'keelhook';
import { type Effect, type Static, withSettings } from 'keelhook';
import { applyManifest, healthyCluster, type Manifest, settle, type SettleOptions, type World } from 'keelhook/testing';

/** Fails unless the value is of this type. */
declare function is<T>(value: T): void;

const resource = { group: 'example.com', version: 'v1', kind: 'Site', plural: 'sites', description: 'A site.' };
const spec = field.block('Wanted.', {
  host: field.string('Its host.'),
  ...field.optional({ replicas: field.integer('Its servers.', 0, 9) }),
});
const status = field.block('Seen.', {
  phase: field.choice('Its phase.', ['Up', 'Down']),
  ...field.optional({
    conditions: conditionsField,
    counts: field.map('By zone.', field.integer('A count.', 0, 9)),
    servers: field.list(
      'Each.',
      field.block('One.', field.optional({ name: field.string('Its name.'), zone: field.string('Its zone.') })),
    ),
    extra: field.opaque('Anything.'),
  }),
});
const declared = { name: 'site', resource, schema: { spec, status } };
const up = { children: [], status: { phase: 'Up' as const } };

// The client's models, as they are on the wire.
const ingresses = resourceType<V1Ingress>('networking.k8s.io/v1', 'Ingress', 'ingresses');
const policies = resourceType<V1NetworkPolicy>('networking.k8s.io/v1', 'NetworkPolicy', 'networkpolicies');
const metadata = { name: 'a' };
const ingress = child(ingresses, { metadata, spec: { rules: [{ host: 'a' }] } });
is<string | undefined>(new ObjectSet([ingress]).get(ingresses, 'a')?.metadata.creationTimestamp);
child(policies, { metadata, spec: { podSelector: {}, ingress: [{ from: [] }] } });
// @ts-expect-error: the client's name for it would be dropped by the API server
child(policies, { metadata, spec: { podSelector: {}, ingress: [{ _from: [] }] } });
// @ts-expect-error: no such field
child(ingresses, { metadata, spec: { rule: [] } });
// @ts-expect-error: a child needs a name
child(ingresses, { metadata: {} });
const ownType = resourceType<KubeObject & { size: number }>('example.com/v1', 'Box', 'boxes');
is<number>(child(ownType, { metadata, size: 1 }).size);

// Without withDefaults, and with the functions before the schema.
defineOperator({
  plan({ parent }) {
    is<string>(parent.spec.host);
    // @ts-expect-error: nothing gives it a default
    is<number>(parent.spec.replicas);
    return { children: [], status: { phase: 'Up' } };
  },
  *validate({ spec }) {
    // @ts-expect-error: no such field
    if (spec.hots === '') yield problem(['spec'], 'is wrong');
  },
  schema: { spec, status },
  resource,
  name: 'site',
});

// Functions above withDefaults see the spec as it is written.
defineOperator({
  ...declared,
  *validate({ spec }) {
    if (spec.host === '' || spec.replicas === 3) yield problem(['spec'], 'is wrong');
  },
  plan: ({ parent }) => ({ ...up, decision: parent.spec.host }),
  withDefaults: (site) => ({ ...site, spec: { replicas: 2, ...site.spec } }),
});
defineOperator({
  ...declared,
  plan: ({ observed }) => ({ ...up, decision: observed }),
  // @ts-expect-error: the compiler has typed plan by now, and says to move this up
  observe: ({ parent }) => Promise.resolve(parent.spec.host),
});

// With their parameters' types written out, those two inform the functions above them too.
defineOperator({
  ...declared,
  plan({ parent, observed }) {
    is<number>(parent.spec.replicas);
    is<{ version: string } | undefined>(observed);
    return up;
  },
  observe: () => Promise.resolve({ version: '1' }),
  withDefaults: (site: Parent<Static<typeof spec>, Static<typeof status>>) => ({
    ...site,
    spec: { replicas: 2, ...site.spec },
  }),
});

// What a plan may return.
defineOperator({
  ...declared,
  plan({ parent, children }) {
    if (parent.spec.host === '') return { children: children.all(), status: { ...parent.status, phase: 'Down' } };
    if (parent.spec.host === 'a')
      return { ...up, effects: [emitEvent('Normal', 'A', 'a'), { type: 'flush', key: 'a' }] };
    return {
      children: [child(configMaps, { metadata }), ingress],
      status: {
        phase: 'Up',
        conditions: [condition('Ready', true, 'Up', 'It is up')],
        counts: { east: 1 },
        servers: [{ name: 'a' }, { zone: 'b' }],
        extra: { any: 'thing' },
      },
      resyncAfter: 5,
    };
  },
  finalize: () => ({ ...up, finalized: true }),
  perform: (effect: Effect & { type: 'flush'; key: string }, { parent }) =>
    Promise.resolve(effect.key + parent.spec.host),
});
// @ts-expect-error: resyncAfter
defineOperator({ ...declared, plan: () => ({ ...up, resyncAftr: 5 }) });
// @ts-expect-error: effects, in one branch
defineOperator({ ...declared, plan: ({ parent }) => (parent.spec.host ? up : { ...up, effect: [] }) });
// @ts-expect-error: conditions
defineOperator({ ...declared, plan: () => ({ children: [], status: { phase: 'Up', condition: [] } }) });
defineOperator({
  ...declared,
  // @ts-expect-error: zone
  plan: () => ({ children: [], status: { phase: 'Up', servers: [{ name: 'a', zoen: 'b' }] } }),
});
// @ts-expect-error: no such phase
defineOperator({ ...declared, plan: () => ({ children: [], status: { phase: 'Sideways' } }) });
// @ts-expect-error: effects
defineOperator({ ...declared, plan: () => up, finalize: () => ({ ...up, finalized: true, efects: [] }) });
// @ts-expect-error: validate
defineOperator({ ...declared, plan: () => up, validat: () => [] });

// Tests see the kind's own types.
const site = defineOperator({
  ...declared,
  withDefaults: (site) => ({ ...site, spec: { replicas: 2, ...site.spec } }),
  observe: ({ parent }) => Promise.resolve({ servers: parent.spec.replicas }),
  plan: ({ observed }) => ({ children: [], status: { phase: observed?.servers === 0 ? 'Down' : 'Up' } }),
});
const manifest: Manifest<typeof site> = { apiVersion: 'example.com/v1', kind: 'Site', metadata, spec: { host: 'a' } };
// @ts-expect-error: no such field
is<Manifest<typeof site>>({ ...manifest, spec: { host: 'a', replica: 1 } });
const world = await settle(withSettings(site, {}), await applyManifest(site, manifest), {
  react: healthyCluster,
  observed: ({ parent }) => ({ servers: parent.spec.replicas }),
});
is<number>(world.parent.spec.replicas);
is<'Up' | 'Down' | undefined>(world.parent.status?.phase);
// @ts-expect-error: no such field
is<unknown>(world.parent.status?.phaze);
// @ts-expect-error: not what observe returns
await settle(site, world, { observed: () => ({ servers: 'two' }) });

// Code that names no kind's types still fits.
is<readonly Operator[]>([site, ...operators]);
const plain: World = world;
const options: SettleOptions = { react: (step) => step.world, observed: () => 1 };
is<World>(await settle(site as Operator, plain, options));
is<World>(await settle(site, plain, options));
is<World>(await applyManifest(site, { ...manifest, spec: { denied: true } }, plain));

// A child as a bare literal, and a kind's own effect with a list in it.
interface Evict extends Effect {
  type: 'evict';
  keys: string[];
}
defineOperator({
  ...declared,
  plan: ({ parent }) => ({
    children: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', finalizers: ['a'] }, data: { a: 'b' } }],
    status: { phase: 'Up' },
    effects: [{ type: 'evict', keys: [parent.spec.host] }],
  }),
  perform: (effect: Evict) => Promise.resolve(effect.keys.pop()),
  settle: (outcome, [result]) => ({
    status: { ...outcome.status, phase: result?.outcome === 'done' ? outcome.status.phase : ('Down' as const) },
  }),
});
defineOperator({
  ...declared,
  plan: ({ parent }) => ({ ...up, effects: [{ type: 'evict', keys: [parent.spec.host] }] }),
  perform: (effect) => Promise.resolve(effect.keys.join()),
});
