import { Ajv } from 'ajv';
import t from 'tap';
import { operators } from '#dist/operators/index.js';
import { editorSchema } from '#dist/preview/editor-schema.js';
import { admit, stored } from '#support/offline.js';
import { examplesOf } from '#support/paths.js';
import { defineWidget, widget } from '#support/widget.js';

// Strict, so that a keyword which only we know fails.
const compile = (operator) =>
  new Ajv({ allowUnionTypes: true }).compile(JSON.parse(JSON.stringify(editorSchema(operator))));

t.test("each kind's schema takes its examples, as written and as stored", async (t) => {
  for (const operator of operators) {
    const fits = compile(operator);
    for (const manifest of examplesOf(operator)) {
      const { object = manifest } = await admit(operator, manifest);
      for (const form of [manifest, stored(object, { managedFields: [] })])
        t.ok(fits(form), manifest.metadata.name, { errors: fits.errors });
    }
  }
});

t.test('it takes what the webhook takes, but for unknown fields', async (t) => {
  const fits = compile(defineWidget());
  for (const spec of [null, { size: null }, { options: { a: 1.5, b: true, c: null } }]) t.ok(fits(widget(spec)));
  for (const spec of [{ sise: 1 }, { size: 11 }, { target: 1 }, { parts: [{}] }]) t.notOk(fits(widget(spec)));
  t.notOk(fits({ ...widget(), apiVersion: 'example.com/v2' }));
});
