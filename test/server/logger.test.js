import { pino } from 'pino';
import t from 'tap';
import { batched, createLogger, LOG_LEVELS } from '#dist/server/logger.js';
import { ROOT } from '#support/paths.js';
import { run } from '#support/processes.js';

t.test("at each level, the lines are pino's", async (t) => {
  for (const level of Object.keys(LOG_LEVELS)) {
    const [ours, theirs] = [[], []];
    const loggers = [
      createLogger(level, (line) => ours.push(`${line}\n`)),
      pino({ level, base: undefined }, { write: (line) => theirs.push(line) }),
    ];
    for (const logger of loggers) {
      for (const method of ['info', 'warn', 'error']) logger[method]({ a: 'é"\n%s', b: undefined, c: [1n] }, 'call');
    }
    const timeless = (lines) => lines.map((line) => line.replace(/"time":\d{13}/, ''));
    t.strictSame(timeless(ours), timeless(theirs), level);
  }
});

t.test('the lines of one turn are one write, in their order', async (t) => {
  const writes = [];
  const write = batched((text) => writes.push(text));
  for (const turn of [['a', 'b'], [], ['c']]) {
    for (const line of turn) write(line);
    await new Promise(setImmediate);
  }
  t.strictSame(writes, ['a\nb', 'c']);
});

t.test('a crash loses no line that was waiting', async (t) => {
  const script = `import { batched, standardError } from '#dist/server/logger.js';
    batched(standardError())('the last line, with %s');
    throw new Error('a crash');`;
  const { code, stderr } = await run(process.execPath, ['--input-type=module', '--eval', script], { cwd: ROOT });
  t.match([code, stderr], [1, /^the last line, with %s$/m]);
});
