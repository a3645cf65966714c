import type { Command } from 'commander';
import { operatorsIn, type Served } from '../../kit/contract/policy.ts';
import { addAdopt } from './adopt.ts';
import { addCerts } from './certs.ts';
import { addCheck } from './check.ts';
import { addDiff } from './diff.ts';
import { addDoctor } from './doctor.ts';
import { addInit } from './init.ts';
import { addInstall } from './install.ts';
import { addManifests } from './manifests.ts';
import { addOperations } from './operations.ts';
import { addRender } from './render.ts';
import { addReport } from './report.ts';
import { addSchema } from './schema.ts';
import { addServe } from './serve.ts';
import { addStatus } from './status.ts';

export function addCommands(program: Command, all: readonly Served[]): void {
  program.commandsGroup('Preview manifests:');
  addCheck(program, all);
  addRender(program, all);
  addDiff(program, all);
  addSchema(program, operatorsIn(all));

  program.commandsGroup('Operate resources:');
  addStatus(program, operatorsIn(all));
  addOperations(program, operatorsIn(all));
  addReport(program, all);

  program.commandsGroup('Install and run the service:');
  addInstall(program, all);
  addDoctor(program, all);
  addAdopt(program, all);
  addServe(program, all);
  addManifests(program, all);
  addCerts(program);

  program.commandsGroup('Write your own:');
  addInit(program);
}
