import { pino } from 'pino';

/** As much of pino as is used. `console` has as much. */
export interface Logger {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

/** One JSON line for each event, on standard error. It is written at once, and never buffered. */
export function createLogger(level: string): Logger {
  return pino({ level, base: undefined }, pino.destination(process.stderr.fd));
}
