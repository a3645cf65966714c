import type { Command } from 'commander';
import type { Operator } from '../../kit/contract/operator.ts';
import { addAdopt } from './adopt.ts';
import { addCerts } from './certs.ts';
import { addCheck } from './check.ts';
import { addDiff } from './diff.ts';
import { addDoctor } from './doctor.ts';
import { addInstall } from './install.ts';
import { addManifests } from './manifests.ts';
import { addRender } from './render.ts';
import { addSchema } from './schema.ts';
import { addServe } from './serve.ts';

export function addCommands(program: Command, operators: readonly Operator[]): void {
  program.commandsGroup('Preview manifests, with no cluster:');
  addCheck(program, operators);
  addRender(program, operators);
  addDiff(program, operators);
  addSchema(program, operators);

  program.commandsGroup('Install and run the service:');
  addInstall(program, operators);
  addDoctor(program, operators);
  addAdopt(program, operators);
  addServe(program, operators);
  addManifests(program, operators);
  addCerts(program);
}
