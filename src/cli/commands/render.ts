import { type Command, Option } from 'commander';
import { childrenOf } from '../../hooks/reply.ts';
import { valueAt } from '../../kit/base/json.ts';
import type { Served } from '../../kit/contract/policy.ts';
import { InputObjects } from '../../model/input-objects.ts';
import type { Report } from '../admit-files.ts';
import { manifestNamespaceOption } from '../options.ts';
import { EXIT, type OutputFormat, outputOption, print } from '../output.ts';
import { addPolicyOptions, type PolicyFlags } from '../policy-flags.ts';
import { addChoices, CHILD_CHOICES, type SelectionFlags, selectServed } from '../selection.ts';

interface RenderFlags extends SelectionFlags, PolicyFlags {
  readonly output: OutputFormat;
  readonly namespace?: string;
  readonly defaults?: boolean;
  readonly effects?: boolean;
}

export function addRender(program: Command, all: readonly Served[]): void {
  const command = addChoices(program.command('render').addOption(outputOption()), ['operators', ...CHILD_CHOICES])
    .summary('print the children that manifests would get')
    .description('Admits manifests offline, then prints the children of their first sync. Exits as check does.')
    .argument('<paths...>', 'files, directories, or - for standard input')
    .addOption(manifestNamespaceOption())
    .option('--defaults', 'print the admitted objects instead, with a comment on each default and mutation')
    .addOption(new Option('--effects', 'print the planned effects instead').conflicts('defaults'));
  addPolicyOptions(command).action(async (paths: string[], flags: RenderFlags) => {
    const { admitFiles } = await import('../admit-files.ts');
    const report = await admitFiles(selectServed(all, flags), paths, flags);
    for (const line of [...report.failures.map(({ message }) => message), ...report.lines]) console.error(line);
    if (report.exitCode !== EXIT.ok || report.documents.length > report.judgements.length) {
      console.error(report.summary);
    }
    process.exitCode = report.exitCode;
    // Part of a result would look like the whole to the next program in a pipe.
    if (report.exitCode !== EXIT.ok) return;
    await (flags.defaults === true ? printDefaulted(report, flags) : print(await render(report, flags), flags.output));
  });
}

async function printDefaulted({ judgements }: Report, { output }: RenderFlags): Promise<void> {
  const { display } = await import('../../preview/defaults.ts');
  const displays = judgements.map((judgement) => display(judgement, judgement.document));
  await print(
    displays.map(({ shown }) => shown),
    output,
    displays.map(({ marks }) => marks),
  );
}

async function render({ admissions, documents }: Report, flags: RenderFlags): Promise<unknown[]> {
  const { firstSync } = await import('../../model/settle.ts');
  const { failingAt } = await import('../../preview/plan-trial.ts');
  const inputs = new InputObjects(documents);
  const rendered: unknown[] = [];
  for (const { operator, defaulted, document } of admissions) {
    if (defaulted === undefined) continue;
    const { reply, effects, held } = await firstSync(operator, defaulted, inputs, new Date()).catch(
      failingAt(document),
    );
    for (const part of operator.decorates ? (['labels', 'annotations'] as const) : []) {
      const keys = Object.entries(reply[part] ?? {}).flatMap(([key, value]) =>
        typeof value === 'string' ? [key] : [],
      );
      if (keys.length > 0)
        console.error(`${document.locate([])}: note: ${operator.definition.name} sets the ${part} ${keys.join(', ')}`);
    }
    if (held !== undefined) console.error(`${document.locate([])}: warning: ${held.message}`);
    if (defaulted.metadata.name !== valueAt(document.object, ['metadata', 'name'])) {
      const cause = `${defaulted.metadata.name} stands in for the name that the API server will make`;
      console.error(`${document.locate(['metadata', 'generateName'])}: warning: ${cause}`);
    }
    rendered.push(...(flags.effects === true ? effects.map(({ effect }) => effect) : childrenOf(reply)));
  }
  return rendered;
}
