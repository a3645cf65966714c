import { type Command, Option } from 'commander';
import type { Operator } from '../../kit/contract/operator.ts';
import { addResourceOptions } from '../cluster.ts';
import { reportOption } from '../output.ts';
import type { StatusFlags } from '../status.ts';

export function addStatus(program: Command, operators: readonly Operator[]): void {
  addResourceOptions(program.command('status'))
    .summary('show every resource, or what one is doing')
    .description(
      'Lists the resources of all namespaces, or of -n. For one, shows its members, rollout, backups and Events, and what it waits for.',
    )
    .argument('[resource]', 'KIND/NAME, or KIND for a list of that kind')
    .addOption(new Option('-A, --all-namespaces', 'as a list does without -n').conflicts('namespace'))
    .option('-w, --watch', 'show it again whenever it changes')
    .addOption(reportOption('tables, or JSON; with --watch, one line of it for each change'))
    .action(async (resource: string | undefined, flags: StatusFlags) => {
      const { showStatus } = await import('../status.ts');
      await showStatus(operators, resource, flags);
    });
}
