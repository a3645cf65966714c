import type { Command } from 'commander';
import type { Operator } from '../kit/contract/operator.ts';
import { addCheck } from './commands/check.ts';
import { addDiff } from './commands/diff.ts';
import { addRender } from './commands/render.ts';
import { addSchema } from './commands/schema.ts';

export function addOfflineCommands(program: Command, operators: readonly Operator[]): void {
  program.commandsGroup('Preview manifests, with no cluster:');
  addCheck(program, operators);
  addRender(program, operators);
  addDiff(program, operators);
  addSchema(program, operators);
}
