#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command, CommanderError, Option } from 'commander';
import { KeelhookError } from '../kit/base/errors.ts';
import type { Operator } from '../kit/contract/operator.ts';
import type { Served } from '../kit/contract/policy.ts';
import { operators } from '../operators/index.ts';
import { addCommands } from './commands/index.ts';
import { commaList } from './options.ts';
import { EXIT } from './output.ts';
import { findProject } from './project.ts';

const packageJson = readFileSync(new URL('../../package.json', import.meta.url), 'utf8');
const { version, description } = JSON.parse(packageJson) as { version: string; description: string };

/** They use no operator, so they also work in a project that does not build. */
const NEED_NO_PROJECT = ['init', 'certs', 'help', '--help', '-h', '--version', '-V'];

interface Loaded {
  readonly served: readonly Served[];
  readonly isProject: boolean;
}

function createProgram({ served, isProject }: Loaded): Command {
  const program = new Command('keelhook').description(description).version(version).exitOverride();
  addCommands(program, served);
  // Already acted on. Each command only has to accept it, and list it in its help.
  for (const command of [program, ...program.commands]) command.addOption(operatorFileOption());
  return isProject ? program.hook('preAction', (_, command) => ensureOwnImage(command)) : program;
}

/** The default image lacks a project's code, and the installed one has an earlier state of it. */
function ensureOwnImage(command: Command): void {
  const { image, rotateToken, rotateCa } = command.opts<Record<string, unknown>>();
  if (command.name() !== 'install' || (image ?? rotateToken ?? rotateCa) !== undefined) return;
  throw new KeelhookError('InvalidConfiguration', 'in a project, install needs --image, as built from its Dockerfile');
}

function operatorFileOption(): Option {
  const description = 'a module that defines kinds or policies of your own; may be repeated (env: KEELHOOK_OPERATOR)';
  const collect = (file: string, earlier: string[] | undefined): string[] => [...(earlier ?? []), file];
  return new Option('--operator <file>', description).argParser(collect);
}

/** Runs before the commands are built, so that each of them knows a user's kinds just as it knows ours. */
async function withOwnOperators(builtIn: readonly Operator[]): Promise<Loaded> {
  const scan = new Command().addOption(operatorFileOption()).exitOverride();
  const { operands, unknown } = scan.parseOptions(process.argv.slice(2));
  const given = scan.opts<{ operator?: string[] }>().operator ?? commaList(process.env.KEELHOOK_OPERATOR ?? '');
  const files = given.filter(Boolean);
  const words = [operands[0] ?? unknown[0] ?? 'help', ...unknown.filter((word) => word === '--help' || word === '-h')];
  const project = words.some((word) => NEED_NO_PROJECT.includes(word)) ? undefined : findProject(builtIn);
  if (project === undefined && files.length === 0) return { served: builtIn, isProject: false };
  if (project?.unbuilt !== undefined)
    console.error(`keelhook: warning: ${project.unbuilt} has changed since the build`);
  const { loadOperators } = await import('./operator-files.ts');
  const served = await loadOperators(project?.builtIn ?? builtIn, files, project);
  return { served, isProject: project !== undefined };
}

// A reader such as `head` may leave before the output ends.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

async function run(): Promise<void> {
  await createProgram(await withOwnOperators(operators)).parseAsync();
}

// No top-level await: the bundle is CommonJS.
run().catch((error: unknown) => {
  if (error instanceof KeelhookError) console.error(`keelhook: ${error.message}`);
  else if (!(error instanceof CommanderError)) console.error(error);
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? EXIT.ok : EXIT.unusable;
});
