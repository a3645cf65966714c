import type { Command } from 'commander';
import { KeelhookError } from '../../kit/base/errors.ts';
import { policiesIn, type Served } from '../../kit/contract/policy.ts';
import type { DiffFlags } from '../diff-files.ts';
import { manifestNamespaceOption } from '../options.ts';
import { reportOption } from '../output.ts';
import { addChoices, CHILD_CHOICES, type SelectionFlags, selectOperators } from '../selection.ts';

export function addDiff(program: Command, all: readonly Served[]): void {
  addChoices(program.command('diff').addOption(reportOption()), CHILD_CHOICES)
    .summary('show what an edit would change, restart and delete')
    .description(
      'Applies NEW over OLD on a cluster in memory. Exits with 0 for no change, 1 for a change, 2 when the edit is refused or an input is unreadable.',
    )
    .argument('<old>', 'what is in the cluster now: a file, a directory, or - for standard input')
    .argument('<new>', 'what is to be applied, likewise')
    .addOption(manifestNamespaceOption())
    .action(async (old: string, edited: string, flags: SelectionFlags & DiffFlags) => {
      if (old === '-' && edited === '-') throw new KeelhookError('InvalidConfiguration', 'only one side can be -');
      if (policiesIn(all).length > 0) console.error('warning: diff runs no policy; use check --old for that');
      const { diffFiles } = await import('../diff-files.ts');
      process.exitCode = await diffFiles(selectOperators(all, flags), { old, edited }, flags);
    });
}
