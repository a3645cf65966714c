import type { Command } from 'commander';
import type { Operator } from '../kit/contract/operator.ts';
import { addAdopt } from './commands/adopt.ts';
import { addCerts } from './commands/certs.ts';
import { addDoctor } from './commands/doctor.ts';
import { addInstall } from './commands/install.ts';
import { addManifests } from './commands/manifests.ts';
import { addServe } from './commands/serve.ts';

export function addServiceCommands(program: Command, operators: readonly Operator[]): void {
  program.commandsGroup('Install and run the service:');
  addInstall(program, operators);
  addDoctor(program, operators);
  addAdopt(program, operators);
  addServe(program, operators);
  addManifests(program, operators);
  addCerts(program);
}
