// The ground truth about writes. Each write is one bit, so a set of writes is a BigInt.
export const NO_DATA = { writes: 0n, keys: 0 };

export const newLedger = () => ({
  count: 0,
  acknowledged: 0n,
  /** By WAIT, on every replica. */
  confirmed: 0n,
  /** From a dump that the cluster did not write. */
  foreign: 0n,
  /** Those that the user has given up with force-master, or that a documented limit covers. */
  waived: 0n,
  /** The tails that have been overwritten. */
  discarded: 0n,
  discardedBy: new Map(),
  /** By server: the writes that it missed long after the status had called it unhealthy. */
  missed: new Map(),
  /** By server: when it last had all that its master had. */
  caughtUpAt: new Map(),
  /** The servers that have lost a tail, of which no Event has told yet. */
  unreported: new Set(),
  /** The servers of whose tail an Event has told since they last attached to a master. */
  reported: new Set(),
});

export const nextWrite = (ledger) => 1n << BigInt(ledger.count++);
export const countOf = (writes) => writes.toString(2).replaceAll('0', '').length;

export const hasCurrentLog = (disk) => disk.log !== undefined && !disk.isLogTurnedOff;

/** What the next start would load. */
export function dataOn(disk) {
  return (hasCurrentLog(disk) ? disk.log : disk.dump?.data) ?? NO_DATA;
}

/** The writes of each process, and of each volume that has none. */
export function holdings({ servers, disks }) {
  const running = [...servers.values()];
  const idle = [...disks.values()].filter((disk) => !running.some((server) => server.disk === disk));
  return [...running.map(({ data }) => data.writes), ...idle.map((disk) => dataOn(disk).writes)];
}

export const surviving = (state) => holdings(state).reduce((all, writes) => all | writes, 0n);

/** No promise covers a write once its last copy is gone, even if an old backup later brings it back. */
export function forgetDestroyed(state) {
  const { ledger } = state;
  const { missed } = ledger;
  const left = surviving(state);
  ledger.confirmed &= left;
  for (const [name, writes] of missed) missed.set(name, writes & left);
}
