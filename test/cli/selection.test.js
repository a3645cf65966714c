import { Command } from 'commander';
import t from 'tap';
import { addChoices, selectOperators } from '#dist/cli/selection.js';
import { field } from '#dist/kit/index.js';
import { presto } from '#support/presto/index.js';
import { defineWidget } from '#support/widget.js';

const schema = field.block('Settings.', {
  port: field.integer('A port.', 1, 65535),
  skip: field.boolean('A switch.'),
  tag: field.string('Text.'),
});
const widget = defineWidget({ settings: { schema, defaults: { port: 1, skip: false, tag: '' } } });

function select(...args) {
  const command = addChoices(new Command().exitOverride().configureOutput({ writeErr() {} }), ['operators', 'set']);
  return selectOperators([presto, widget], command.parse(args, { from: 'user' }).opts());
}

t.test('settings are typed by their schema, and reach only their operator', async (t) => {
  const selected = select('--set=widget.port=2,widget.skip=true', '--set=widget.tag=3');
  t.strictSame(
    selected.map(({ settings }) => settings),
    [presto.settings, { port: 2, skip: true, tag: '3' }],
  );
  t.strictSame(
    select('--operators=widget').map(({ type }) => type.kind),
    ['Widget'],
  );
});

t.test('a wrong setting is refused by name', async (t) => {
  t.throws(() => select('--set=widget.skip=yes'), /widget.skip: must be a boolean/);
  t.throws(() => select('--set=presto.a=1'), /presto.a: is not a setting/);
  t.throws(() => select('--set=gadget.a=1'), /"gadget" is not one of presto, widget/);
  t.throws(() => select('--set=port=1'), /OPERATOR.KEY=VALUE/);
});

t.test('a setting goes to the kinds of a system that have it', async (t) => {
  const sibling = defineWidget({ resource: { ...widget.definition.resource, kind: 'Gadget', plural: 'gadgets' } });
  const withKey = (key) => selectOperators([widget, sibling], { set: [{ operator: 'widget', key, text: '80' }] });
  t.strictSame(
    withKey('port').map(({ settings }) => settings),
    [{ port: 80, skip: false, tag: '' }, {}],
  );
  t.throws(() => withKey('prot'), /widget.prot: is not a setting/);
});
