import { KeelhookError } from '../base/errors.ts';
import type { LiveAccess, Protocol } from './definition.ts';

/** The way for `observe` and `perform` to reach a program, so that a test or a preview can answer in its place. */
export async function connect<Endpoint, Session, T>(
  live: LiveAccess,
  protocol: Protocol<Endpoint, Session>,
  endpoint: Endpoint,
  use: (session: Session) => Promise<T>,
): Promise<T> {
  if (live.standIns === undefined) return protocol.open(endpoint, live.signal, use);
  const standIn = live.standIns[protocol.name];
  // A test that forgot one must not dial the addresses in its objects.
  if (standIn === undefined) throw new KeelhookError('ClusterUnavailable', `there is no stand-in for ${protocol.name}`);
  return use((await standIn(endpoint as never)) as Session);
}
