import { type Command, Option } from 'commander';
import type { Served } from '../../kit/contract/policy.ts';
import type { AdmitFlags } from '../admit-files.ts';
import { asSarif, asWorkflowCommand } from '../annotations.ts';
import { manifestNamespaceOption } from '../options.ts';
import { printJson, report, reportOption } from '../output.ts';
import { addPolicyOptions, POLICY_HELP } from '../policy-flags.ts';
import { addChoices, type SelectionFlags, selectServed } from '../selection.ts';

const FORMATS = ['text', 'json', 'github', 'sarif'] as const;

interface CheckFlags extends SelectionFlags, AdmitFlags {
  readonly output: (typeof FORMATS)[number];
}

export function addCheck(program: Command, all: readonly Served[]): void {
  const command = program
    .command('check')
    .summary('say whether admission would accept manifests')
    .description(
      'Runs admission and a first sync offline. Exits with 0 when all are allowed, 1 when one is denied, 2 when one is unreadable.',
    )
    .argument('<paths...>', 'files, directories, or - for standard input')
    .option('--old <path>', 'what is in the cluster now; a document of the same name is applied onto it')
    .option('--strict', 'exit with 1 for a warning too')
    .addOption(manifestNamespaceOption())
    .addOption(reportOption('lines, one JSON object, or annotations of a pull request').choices(FORMATS));
  addPolicyOptions(addChoices(command, ['operators', 'set']));
  command.addOption(new Option('--delete', 'judge the deletion of each document instead').helpGroup(POLICY_HELP));
  command.action(async (paths: string[], flags: CheckFlags) => {
    const { admitFiles } = await import('../admit-files.ts');
    const { failures, lines, summary, json, exitCode } = await admitFiles(selectServed(all, flags), paths, {
      ...flags,
      triesPlan: true,
    });
    process.exitCode = exitCode;
    if (flags.output === 'json') printJson(json);
    else if (flags.output === 'sarif') printJson(asSarif(json.findings, program.version()));
    else if (flags.output === 'github') report([...json.findings.map(asWorkflowCommand), summary].join('\n'));
    else {
      for (const { message } of failures) console.error(message);
      report([...lines, summary].join('\n'));
    }
  });
}
