// What `keelhook restart` relies on.
import t from 'tap';
import { replacedAt, sameJson } from '#dist/kit/base/json.js';
import { operators } from '#dist/operators/index.js';
import { admit, sync } from '#support/offline.js';
import { ROLES } from '#support/overrides.js';

const RESTART = { metadata: { annotations: { 'kubectl.kubernetes.io/restartedAt': '2026-01-01T00:00:00.000Z' } } };

t.test("the roles' annotations together change every pod template, each one and nothing else", async (t) => {
  const manifests = new Map(ROLES.map(({ manifest, operator }) => [manifest, operator]));
  t.strictSame(new Set(manifests.values()), new Set(operators.filter(({ definition }) => definition.podRoles)));
  for (const [manifest, operator] of manifests) {
    const { object: old, warnings } = await admit(operator, manifest);
    const { children } = await sync(operator, old);
    const changed = [];
    for (const path of Object.values(operator.definition.podRoles(old)).filter(Boolean)) {
      const edit = await admit(operator, replacedAt(old, path, RESTART), { old });
      t.strictSame([edit.problems, edit.warnings.filter((text) => !warnings.includes(text))], [[], []], path.join('.'));
      const after = (await sync(operator, edit.object)).children;
      changed.push(...after.filter((child, index) => !sameJson(child, children[index])));
    }
    const namesOf = (some) => some.map(({ kind, metadata }) => `${kind} ${metadata.name}`).sort();
    t.strictSame(namesOf(changed), namesOf(children.filter(({ spec }) => spec?.template)));
  }
});
