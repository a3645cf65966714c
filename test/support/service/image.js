// Follows the Dockerfile without Docker: its steps run on this machine, and conda-forge's Node.js is the base image.
import { cpSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ROOT } from '../paths.js';
import { mustRun } from '../processes.js';
import { condaEnvironment } from '../programs.js';

/** Each stage as its `base`, and its `steps` of `[instruction, rest of the line]`. */
export function dockerStages(context = ROOT) {
  const stages = [];
  for (const [, instruction, rest] of readFileSync(join(context, 'Dockerfile'), 'utf8').matchAll(/^([A-Z]+) (.*)$/gm)) {
    if (instruction === 'FROM')
      stages.push({ base: rest.split(' ').find((word) => !word.startsWith('--')), steps: [] });
    else stages.at(-1).steps.push([instruction, rest]);
  }
  return stages;
}

const [, MAJOR] = /^node:(\d+)/.exec(dockerStages().at(-1).base);
export const nodejs = condaEnvironment(`nodejs-${MAJOR}`, [`nodejs=${MAJOR}`]);

function copy(words, source, stage, workdir) {
  const paths = words.filter((word) => !word.startsWith('--'));
  const target = paths.pop();
  const destination = join(stage, target.startsWith('/') ? '' : workdir, target);
  for (const path of paths) {
    const from = join(source, path);
    const isIntoDirectory = target.endsWith('/') && !statSync(from).isDirectory();
    cpSync(from, isIntoDirectory ? join(destination, basename(path)) : destination, { recursive: true });
  }
}

/** Builds each stage in `directory/<its number>`. It fetches packages, so it runs outside the cluster's network. */
export async function buildImage(directory, context = ROOT) {
  const reason = await nodejs.install();
  if (reason) return reason;
  for (const [index, { steps }] of dockerStages(context).entries()) {
    const stage = join(directory, String(index));
    let workdir = '/';
    for (const [instruction, rest] of steps) {
      const source = rest.startsWith('--from=') ? join(directory, String(index - 1)) : context;
      const options = { cwd: join(stage, workdir), env: { PATH: `${nodejs.bin('')}:${process.env.PATH}` } };
      if (instruction === 'WORKDIR') workdir = rest;
      if (instruction === 'COPY') copy(rest.split(' '), source, stage, workdir);
      if (instruction === 'RUN') await mustRun('sh', ['-c', rest], options);
    }
  }
  return false;
}

/** Loads the last stage that `buildImage` made. Returns its reference. */
export function loadKeelhookImage(node, directory) {
  return loadOnNodejs(node, join(directory, String(dockerStages().length - 1)), 'test');
}

/** Loads a checkout that is already built. `nodejs` must be installed. */
export function loadBuiltImage(node, rootfs, checkout, tag) {
  for (const name of ['package.json', 'bundle'])
    cpSync(join(checkout, name), join(rootfs, 'app', name), { recursive: true });
  return loadOnNodejs(node, rootfs, tag);
}

/** Copies Node.js and its libraries. */
export async function addNodejs(rootfs) {
  const libraries = [...(await mustRun('ldd', [nodejs.bin('node')])).matchAll(/(\/\S+) \(0x/g)].map(([, path]) => path);
  mkdirSync(join(rootfs, 'usr/local/bin'), { recursive: true });
  cpSync(nodejs.bin('node'), join(rootfs, 'usr/local/bin/node'));
  for (const path of libraries) {
    const target = path.startsWith(nodejs.prefix) ? join('usr/local/lib', basename(path)) : path;
    cpSync(path, join(rootfs, target), { dereference: true });
  }
}

async function loadOnNodejs(node, rootfs, tag) {
  await addNodejs(rootfs);
  const { USER, ENTRYPOINT, CMD } = Object.fromEntries(dockerStages().at(-1).steps);
  return node.loadImage(`keelhook:${tag}`, rootfs, [], {
    User: USER,
    Entrypoint: JSON.parse(ENTRYPOINT),
    Cmd: JSON.parse(CMD),
  });
}
