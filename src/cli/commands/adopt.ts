import type { Command } from 'commander';
import type { Served } from '../../kit/contract/policy.ts';
import { addClusterOptions, type ClusterFlags, openInstallation } from '../installation.ts';
import { EXIT, report } from '../output.ts';

export function addAdopt(program: Command, all: readonly Served[]): void {
  addClusterOptions(program.command('adopt'))
    .summary('give resources the children that an original operator, or their earlier selves, left')
    .description('Shows what taking over would do, and does it with --apply. Exits with 1 when a resource is blocked.')
    .option('--apply', 'add the labels and remove the finalizers')
    .action(async (flags: ClusterFlags & { apply?: boolean }) => {
      const { api, operators } = await openInstallation(all, flags);
      const { adopt } = await import('../../admin/adopt/index.ts');
      process.exitCode = (await adopt({ api, operators, apply: flags.apply === true, report })) ? EXIT.ok : EXIT.denied;
    });
}
