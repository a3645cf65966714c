import { safeMessage } from '../kit/base/errors.ts';
import { sameJson } from '../kit/base/json.ts';
import type { TlsFiles } from '../pki/pem-files.ts';
import type { Runtime } from './calls.ts';

/** All that can change while the service runs. */
export interface Credentials {
  /** None where a platform ends TLS. */
  readonly tls?: TlsFiles;
  /** Leaving the hooks open takes saying so. A port of their own then has no TLS either. */
  readonly tokens: readonly string[] | 'none';
  /** PEM. When given, admission answers only callers whose certificate it signed. */
  readonly clientCa?: string;
}

/** A mounted Secret changes by the swap of a symbolic link, which file watchers report only once. */
const POLL_MS = 2000;

/** Hands on each change to the credentials. While they are broken, the last good ones stay. Returns how to stop. */
export function reloadOnChange(
  first: Credentials,
  read: () => Credentials,
  { logger, metrics }: Runtime,
  adopt: (credentials: Credentials) => void,
): () => void {
  let current = first;
  let reported: string | undefined;
  const timer = setInterval(() => {
    let failure: string | undefined;
    try {
      const found = read();
      if (!sameJson(found, current)) {
        adopt(found);
        current = found;
        logger.info({}, 'credentials reloaded');
      }
    } catch (error) {
      failure = safeMessage(error);
    }
    if (failure !== undefined && failure !== reported) logger.warn({ error: failure }, 'keeping the older credentials');
    metrics.noteReload(failure !== undefined);
    reported = failure;
  }, POLL_MS).unref();
  return () => clearInterval(timer);
}
