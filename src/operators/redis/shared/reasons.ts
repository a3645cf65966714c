// What the conditions of both modes have in common.
import type { ServerInfo } from '../observations.ts';

export const REFUSALS: Readonly<Record<NonNullable<ServerInfo['refusal']>, string>> = {
  MISCONF: 'it cannot save to its volume',
  NOREPLICAS: 'too few replicas acknowledge them',
  OOM: 'it has reached maxmemory, and may evict nothing',
};

export const KSTATUS = {
  stalled: [
    ...['SecretMissing', 'PodsNotCreated', 'PodFailed', 'AmbiguousHistory', 'DataConflict'],
    ...['UnsavedData', 'VolumeFull', 'SavesFailing', 'CertificateInvalid', 'ValueRefused'],
    ...['RestoreFailed', 'DataDoesNotFit', 'ForeignNode'],
  ],
  settled: ['Stopped'],
};
