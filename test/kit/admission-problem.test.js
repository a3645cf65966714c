import t from 'tap';
import { admissionProblem } from '#dist/kit/index.js';
import { admit, sync } from '#support/offline.js';
import { defineWidget, widget } from '#support/widget.js';

const operator = defineWidget({
  *validate({ spec }) {
    if (spec.size > 5) yield admissionProblem(['spec', 'size'], 'is too large');
  },
});

t.test('a write that brings the value in is denied', async (t) => {
  t.same((await admit(operator, widget({ size: 6 }))).problems, ['spec.size: is too large']);
  t.same((await admit(operator, widget({ size: 7 }), { old: widget({ size: 6 }) })).problems, [
    'spec.size: is too large',
  ]);
});

t.test('a stored object stays editable, and its edits take effect', async (t) => {
  const { problems, warnings } = await admit(operator, widget({ size: 6, target: 'a' }), { old: widget({ size: 6 }) });
  t.same(problems, []);
  t.same(warnings, ['spec.size: is too large (as before)']);
  const { held, children } = await sync(operator, widget({ size: 6 }));
  t.equal(held, undefined);
  t.equal(children.length, 1);
});
