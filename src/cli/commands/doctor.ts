import type { Command } from 'commander';
import type { Served } from '../../kit/contract/policy.ts';
import { addClusterOptions, type ClusterFlags, openInstallation } from '../installation.ts';
import { EXIT, report, reportOption } from '../output.ts';

export function addDoctor(program: Command, all: readonly Served[]): void {
  addClusterOptions(program.command('doctor'))
    .summary('find what is wrong with an installation')
    .description('Checks an installation, and gives a remedy for each failure. Changes nothing. Exits with 1 on any.')
    .addOption(reportOption('lines, or one JSON list'))
    .action(async (flags: ClusterFlags & { output: 'text' | 'json' }) => {
      const { api, operators, policies } = await openInstallation(all, flags);
      const { examine } = await import('../../admin/doctor/index.ts');
      const diagnoses = await examine(api, [...operators, ...policies], flags.namespace);
      const lines = diagnoses.flatMap(({ result, check, message, remedy }) => [
        `${result.padEnd(8)}${check}: ${message}`,
        ...(remedy === undefined ? [] : [`${' '.repeat(8)}Remedy: ${remedy}`]),
      ]);
      report(flags.output === 'json' ? JSON.stringify(diagnoses, undefined, 2) : lines.join('\n'));
      process.exitCode = diagnoses.some(({ result }) => result === 'failed') ? EXIT.denied : EXIT.ok;
    });
}
