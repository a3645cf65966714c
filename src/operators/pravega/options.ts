// The Pravega properties that Keelhook itself reads.

export type Options = Readonly<Record<string, string>>;

/** Pravega renamed its properties in 0.8, and prefers the old name where both are set. */
export type Spellings = readonly [old: string, current: string];

export const ENSEMBLE: Spellings = ['bookkeeper.bkEnsembleSize', 'bookkeeper.ensemble.size'];
export const WRITE_QUORUM: Spellings = ['bookkeeper.bkWriteQuorumSize', 'bookkeeper.write.quorum.size'];
export const ACK_QUORUM: Spellings = ['bookkeeper.bkAckQuorumSize', 'bookkeeper.ack.quorum.size'];
export const LEDGER_PATH: Spellings = ['bookkeeper.bkLedgerPath', 'bookkeeper.ledger.path'];
export const CACHE_SIZE: Spellings = ['pravegaservice.cacheMaxSize', 'pravegaservice.cache.size.max'];
export const DEFAULT_QUORUM = '3';

export const SERVER_PORT = 'pravegaservice.service.listener.port';
export const ADMIN_PORT = 'pravegaservice.admin.listener.port';
export const DEFAULT_PORTS = { [SERVER_PORT]: '12345', [ADMIN_PORT]: '9999' } as const;

/** The first of these keys that has a value, and that value. Empty text counts as none. */
export function findOption(options: Options, keys: readonly string[]): { key: string; value: string } | undefined {
  return keys.map((key) => ({ key, value: options[key] ?? '' })).find(({ value }) => value !== '');
}
