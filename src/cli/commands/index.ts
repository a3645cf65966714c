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
import { addRender } from './render.ts';
import { addSchema } from './schema.ts';
import { addServe } from './serve.ts';

export function addCommands(program: Command, all: readonly Served[]): void {
  program.commandsGroup('Preview manifests, with no cluster:');
  addCheck(program, all);
  addRender(program, all);
  addDiff(program, all);
  addSchema(program, operatorsIn(all));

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
