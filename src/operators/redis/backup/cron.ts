import { Cron } from 'croner';
import { DEFAULTS } from './schema.ts';

export interface Timetable {
  /** The first time after this one. */
  next(time: Date): Date | undefined;
  /** The last time that is not after this one. */
  latest(time: Date): Date | undefined;
}

/** The library would also take a date, and seconds. */
const CRON_LINE = /^(?:@[a-z]+|[-\w*,/?#]+(?: +[-\w*,/?#]+){4})$/;
const MAX_LENGTH = 200;

/** `undefined` for text that is no schedule. Given no function, the library starts no timer and reads no clock. */
export function timetableOf(schedule: string, timezone: string = DEFAULTS.timeZone): Timetable | undefined {
  if (schedule.length > MAX_LENGTH || !CRON_LINE.test(schedule)) return undefined;
  try {
    const cron = new Cron(schedule, { timezone, sloppyRanges: true });
    if (cron.nextRun(new Date(0)) === null) return undefined;
    return {
      next: (time) => cron.nextRun(time) ?? undefined,
      latest: (time) => cron.previousRuns(2, new Date(time.getTime() + 1000)).find((run) => run <= time),
    };
  } catch {
    return undefined;
  }
}
