/** Every failure that Keelhook reports on purpose, with the HTTP status that it gets. The codes are stable. */
const STATUS_OF = {
  MalformedRequest: 400,
  Unauthorized: 401,
  NotFound: 404,
  RequestTimeout: 408,
  BodyTooLarge: 413,
  Denied: 422,
  StaleRequest: 429,
  HeadersTooLarge: 431,
  InvalidPlan: 500,
  InvalidConfiguration: 500,
  Internal: 500,
  ClusterUnavailable: 503,
  Overloaded: 503,
  DeadlineExceeded: 504,
} as const;

export type ErrorCode = keyof typeof STATUS_OF;

/** Its message is safe to show and to log. That of any other error may quote a secret. */
export class KeelhookError extends Error {
  override readonly name = 'KeelhookError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }

  get httpStatus(): number {
    return STATUS_OF[this.code];
  }
}

/** What may be said of any error: our own message, or else only its code or class. */
export function safeMessage(error: unknown): string {
  if (error instanceof KeelhookError) return error.message;
  if (!(error instanceof Error)) return 'unexpected error';
  return 'code' in error && typeof error.code === 'string' ? error.code : `unexpected ${error.name}`;
}

/** Not a failure of our own wording, of the network, or of a deadline: a mistake in the code. */
export function isBug(error: unknown): boolean {
  if (error instanceof KeelhookError) return false;
  if (!(error instanceof Error)) return true;
  if (error.name === 'AbortError' || error.name === 'TimeoutError') return false;
  // `fetch` wraps a failure of the network in a TypeError.
  if (error.cause !== undefined) return isBug(error.cause);
  return !('code' in error) || error instanceof TypeError || error instanceof RangeError;
}

/** Where an error came from, without the message that heads its stack. */
export function stackFrames(error: unknown): string[] {
  if (!(error instanceof Error) || error.stack === undefined) return [];
  const afterMessage = error.stack.indexOf(error.message) + error.message.length;
  return error.stack
    .slice(afterMessage)
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line.startsWith('at '));
}
