import { type Command, Option } from 'commander';
import type { InitFlags } from '../new-project.ts';

export function addInit(program: Command): void {
  program
    .command('init')
    .summary('start a TypeScript project for a kind or a policy')
    .description('Makes a project in the directory NAME, with a copy of this package in it. Overwrites nothing.')
    .argument('<name>', 'the kind or the policy, such as website or BuildCache')
    .option('--policy', 'a policy on existing kinds, in place of a kind')
    .option('--group <domain>', "the kind's API group, and the prefix of labels", 'example.com')
    .addOption(new Option('--plural <name>', "the kind's plural, where it is not regular").conflicts('policy'))
    .action(async (name: string, flags: InitFlags) => {
      const { createProject } = await import('../new-project.ts');
      const { directory, files } = createProject(name, flags);
      const steps = [`cd ${directory}`, 'npm install', 'npm run check'];
      const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);
      process.stdout.write([`Made ${directory}/:`, ...indented(files), 'Next:', ...indented(steps), ''].join('\n'));
    });
}
