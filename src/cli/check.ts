import type { Command } from 'commander';
import type { Operator } from '../kit/operator.ts';
import { type SelectionFlags, selectOperators, setOption } from './selection.ts';

export function addCheck(program: Command, operators: readonly Operator[]): void {
  program
    .command('check')
    .summary('say whether admission would accept manifests')
    .description(
      'Runs admission offline. Exits with 0 when all are allowed, 1 when one is denied, 2 when one is unreadable.',
    )
    .argument('<paths...>', 'files, directories, or - for standard input')
    .option('--old <path>', 'what is in the cluster now; a document of the same name is judged as its update')
    .addOption(setOption())
    .action(async (paths: string[], flags: SelectionFlags & { old?: string }) => {
      const { admitFiles } = await import('./admit-files.ts');
      const { lines, summary, exitCode } = await admitFiles(selectOperators(operators, flags), paths, flags.old);
      process.stdout.write([...lines, summary, ''].join('\n'));
      process.exitCode = exitCode;
    });
}
