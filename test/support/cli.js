import { join } from 'node:path';
import { NODE_OPTIONS } from '#dist/manifests/deployment.js';
import { ROOT } from './paths.js';
import { eventually, run, start } from './processes.js';

export const MAIN = join(ROOT, 'bundle', 'main.js');
export const ANY_PORTS = ['--admission-port=0', '--hook-port=0', '--ops-port=0'];

export function keelhook(args, options) {
  return run(process.execPath, [MAIN, ...args], options);
}

/** Starts `keelhook serve` with the Deployment's Node.js flags, and returns once it listens. */
export async function serve(args, options) {
  const server = start(process.execPath, [...NODE_OPTIONS.split(' '), MAIN, 'serve', ...args], options);
  const logs = () =>
    server.stderr
      .split('\n')
      .filter((line) => line.startsWith('{') && line.endsWith('}'))
      .map((line) => JSON.parse(line));
  const listening = () => logs().find(({ msg }) => msg === 'listening');
  await eventually('keelhook to listen', () => listening() ?? !server.isRunning(), { every: 20 });
  if (listening() === undefined) throw new Error(`keelhook did not start: ${server.stderr}`);
  return Object.assign(server, { logs, ports: listening().ports });
}
