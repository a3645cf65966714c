// Checked by `npm run typecheck`, and never run. Each @ts-expect-error is a slip that the compiler must refuse.
import { child, configMaps, defineDecorator, deployments, field } from 'keelhook';
import { settle, type World } from 'keelhook/testing';

declare function is<T>(value: T): void;
declare const world: World;

const declared = { name: 'notes', resource: deployments, children: [configMaps] };
const status = field.block('Ours.', { notes: field.map('By name.', field.string('A note.')) });

const noting = defineDecorator({
  ...declared,
  status,
  plan({ parent }) {
    is<number | undefined>(parent.spec?.replicas);
    // Each return may have keys of its own in a map.
    if (parent.spec?.paused) return { children: [], labels: { a: 'b' }, status: { notes: { a: 'b' } } };
    const children = [child(configMaps, { metadata: { name: 'a' } })];
    return { children, labels: { a: null, c: 'd' }, status: { notes: { c: 'd' } } };
  },
});
const { parent } = await settle(noting, world);
is<[string | undefined, number | undefined]>([parent.status?.notes?.a, parent.status?.replicas]);

// @ts-expect-error A status must be declared.
defineDecorator({ ...declared, plan: () => ({ children: [], status: { notes: {} } }) });
// @ts-expect-error One that is declared must be returned.
defineDecorator({ ...declared, status, plan: () => ({ children: [] }) });
// @ts-expect-error A label is text.
defineDecorator({ ...declared, plan: () => ({ children: [], labels: { a: 1 } }) });
// @ts-expect-error The key is misspelt.
defineDecorator({ ...declared, plan: () => ({ children: [], label: { a: 'b' } }) });
// @ts-expect-error There is no such strategy.
defineDecorator({ ...declared, children: [{ ...configMaps, update: 'Rolling' }], plan: () => ({ children: [] }) });
