// The tutorial's own files and commands, read from its page.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { ROOT } from './paths.js';
import { run } from './processes.js';

const page = readFileSync(join(ROOT, 'docs', 'extend', 'tutorial.md'), 'utf8');

/** The text of each block that follows "Save this as `NAME`:", by name. */
export const files = Object.fromEntries(
  [...page.matchAll(/Save this as `([^`]+)`:\n\n```\w+\n(.*?)^```/gms)].map(([, name, text]) => [name, text]),
);

export function blocks(language) {
  return [...page.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map(([, text]) => text);
}

/** Each `$ command` of the console blocks, with the output that stands under it. */
const session = blocks('console')
  .flatMap((text) => text.split(/^\$ /m).slice(1))
  .map((entry) => ({ command: entry.slice(0, entry.indexOf('\n')), output: entry.slice(entry.indexOf('\n') + 1) }));

export function saveFiles(directory) {
  for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);
  return directory;
}

/** Stands in for `npm install`, which takes too long for every run. */
export function linkPackage(directory) {
  const { bin } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  mkdirSync(join(directory, 'node_modules', '.bin'), { recursive: true });
  symlinkSync(ROOT, join(directory, 'node_modules', 'keelhook'));
  symlinkSync(join(ROOT, bin.keelhook), join(directory, 'node_modules', '.bin', 'keelhook'));
  return directory;
}

/** Runs a line in the reader's shell. Standard error is mixed in, as on a terminal. */
export function shell(cwd, command, env) {
  const PATH = [join(cwd, 'node_modules', '.bin'), process.env.PATH].join(delimiter);
  return run('sh', ['-ec', `exec 2>&1\n${command}`], { cwd, env: { PATH, ...env } });
}

export async function followSession(t, directory) {
  t.ok(session.length >= 4, 'the page has commands');
  for (const { command, output } of session) t.equal((await shell(directory, command)).stdout, output, command);
}
