import { Console } from 'node:console';
import { toJson } from '../kit/base/exact-json.ts';

/** pino has as much, and so has `console`. */
export interface Logger {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

/** pino's numbers, which log pipelines know. */
export const LOG_LEVELS = { trace: 10, debug: 20, info: 30, warn: 40, error: 50, fatal: 60, silent: Infinity };
export type LogLevel = keyof typeof LOG_LEVELS;

type Write = (line: string) => void;

/** One JSON line for each event. */
export function createLogger(least: LogLevel, write: Write): Logger {
  const at = (level: number): Logger['info'] =>
    level < LOG_LEVELS[least]
      ? () => undefined
      : (fields, msg) => write(toJson({ level, time: Date.now(), ...fields, msg }));
  return { info: at(LOG_LEVELS.info), warn: at(LOG_LEVELS.warn), error: at(LOG_LEVELS.error) };
}

/** Writes at once. A console, unlike its stream, survives a reader that has gone. */
export function standardError(): Write {
  const output = new Console(process.stderr);
  return (line) => output.log(line);
}

/** One write for all the lines of a turn of the event loop. Not for a function, which is frozen once it answers. */
export function batched(write: Write): Write {
  const lines: string[] = [];
  const flush = (): void => {
    if (lines.length > 0) write(lines.splice(0).join('\n'));
  };
  process.once('exit', flush);
  return (line) => {
    if (lines.push(line) === 1) setImmediate(flush);
  };
}
