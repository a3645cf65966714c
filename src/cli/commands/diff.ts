import type { Command } from 'commander';
import { KeelhookError } from '../../kit/base/errors.ts';
import { policiesIn, type Served } from '../../kit/contract/policy.ts';
import { addConnectionOptions } from '../cluster.ts';
import type { LiveFlags } from '../diff-live.ts';
import { inFormat, manifestNamespaceOption } from '../options.ts';
import { reportOption } from '../output.ts';
import { addChoices, CHILD_CHOICES, selectOperators } from '../selection.ts';

interface Flags extends LiveFlags {
  readonly live?: string;
}

export function addDiff(program: Command, all: readonly Served[]): void {
  const command = addChoices(program.command('diff').addOption(reportOption()), CHILD_CHOICES)
    .summary('show what an edit would change, restart and delete')
    .description(
      'Applies NEW over OLD on a cluster in memory. Exits with 0 for no change, 1 for a change, 2 when the edit is refused or an input is unreadable.',
    )
    .usage('[options] <old> <new>, or [options] --live <new>')
    .argument('[old]', 'what is in the cluster now: a file, a directory, or - for standard input')
    .argument('[new]', 'what is to be applied, likewise')
    .addOption(manifestNamespaceOption())
    .option('--live <new>', "compare with the cluster itself; -n then defaults to the context's")
    .option(
      '--keelhook-namespace <name>',
      'with --live, where Keelhook is (default: "keelhook")',
      inFormat('dnsLabel'),
    );
  addConnectionOptions(command).action(async (old: string | undefined, edited: string | undefined, flags: Flags) => {
    const wrong = (cause: string): Error => new KeelhookError('InvalidConfiguration', cause);
    if (policiesIn(all).length > 0) console.error('warning: diff runs no policy; use check --old for that');
    if (flags.live !== undefined) {
      if (old !== undefined) throw wrong('--live takes one file or directory, and the cluster is the other side');
      process.exitCode = await (await import('../diff-live.ts')).diffLive(all, flags.live, flags);
      return;
    }
    if (old === undefined || edited === undefined) throw wrong('give OLD and NEW, or --live NEW');
    if ((flags.kubeconfig ?? flags.context ?? flags.keelhookNamespace) !== undefined)
      throw wrong('--kubeconfig, --context and --keelhook-namespace need --live');
    if (old === '-' && edited === '-') throw wrong('only one side can be -');
    process.exitCode = await (
      await import('../diff-files.ts')
    ).diffFiles(selectOperators(all, flags), { old, edited }, flags);
  });
}
