// Which level each test file belongs to.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';

export const LEVELS = ['unit', 'long', 'cluster', 'full'];

/** They need no cluster, but take over ten seconds each. The longest come first, so that no core idles at the end. */
export const LONG = [
  'operators/properties',
  'operators/field-effects',
  'simulation/safeguards',
  'simulation/histories',
  'limits/connections',
  'operators/pravega/safety',
  'limits/fields',
  'limits/counts',
  'limits/bodies',
  'operators/redis/backup-jobs',
  'cli/controllers',
  'cli/own-operators',
  'limits/text',
  'operators/redis/scripts',
  'project/tutorial',
  'cli/init',
  'cli/policies',
  'limits/silence',
  'operators/redis/access-servers',
  'cli/one-port',
  'server/plugin',
  'cli/reload',
].map((name) => join('test', `${name}.test.js`));

function levelOf(file) {
  if (LONG.includes(file)) return 'long';
  return ['cluster', 'full'].find((level) => file.startsWith(join('test', level, '/'))) ?? 'unit';
}

/** In the order in which to start them. With `words`, only the files whose path has one, long ones included. */
export function testFiles(levels, words = []) {
  const wanted = words.length > 0 && levels.includes('unit') ? [...levels, 'long'] : levels;
  const found = readdirSync(join(import.meta.dirname, '..', 'test'), { recursive: true })
    .filter((file) => file.endsWith('.test.js'))
    .map((file) => join('test', file));
  return [...new Set([...LONG, ...found.sort()])]
    .filter((file) => wanted.includes(levelOf(file)))
    .filter((file) => words.length === 0 || words.some((word) => file.includes(word)));
}
