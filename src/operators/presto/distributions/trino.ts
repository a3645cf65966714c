import type { RoleName } from '../names.ts';
import type { Distribution } from './distribution.ts';

/** The oldest release whose properties are known here. */
const OLDEST = 434;

interface Retired {
  readonly keys: RegExp;
  /** The last release known to take them, and the first known not to. */
  readonly between: readonly [number, number];
  readonly instead?: (key: string) => string;
}

const RETIRED: readonly Retired[] = [
  { keys: /^query\.max-total-memory-per-node$/, between: [0, OLDEST], instead: () => 'query.max-memory-per-node' },
  { keys: /^(?:experimental\.reserved-pool-enabled|resources\.reserved-system-memory)$/, between: [0, OLDEST] },
  { keys: /^(?:internal-communication\.jwt\.enabled|optimizer\.use-mark-distinct)$/, between: [0, OLDEST] },
  {
    keys: /^http-server\.authentication\.allow-forwarded-https$/,
    between: [0, OLDEST],
    instead: () => 'spec.forwardedHeaders',
  },
  {
    keys: /^experimental\.(?:spill-enabled|spiller-[\w-]+|memory-revoking-\w+|enable-dynamic-filtering)$/,
    between: [OLDEST, 476],
    instead: withoutPrefix,
  },
  { keys: /^query\.max-age$/, between: [OLDEST, 476], instead: () => 'query.min-expire-age' },
  { keys: /^query\.(?:low-memory-killer\.delay|initial-hash-partitions)$/, between: [OLDEST, 476] },
  { keys: /^optimizer\.optimize-(?:hash-generation|mixed-distinct-aggregations)$/, between: [OLDEST, 476] },
  { keys: /^(?:task\.shard\.max-threads|task\.verbose-stats|retry-attempts)$/, between: [OLDEST, 476] },
  {
    keys: /^(?:enable-coordinator-dynamic-filters-distribution|legacy\.materialized-view-grace-period)$/,
    between: [OLDEST, 476],
  },
  { keys: /^task\.statistics-cpu-timer-enabled$/, between: [478, 479] },
  { keys: /^(?:enable-large-dynamic-filters$|dynamic-filtering\.(?:small|large-broadcast))/, between: [479, 480] },
  { keys: /^deprecated\.omit-datetime-type-precision$/, between: [476, 483] },
];

/** With the last release known to lack them. */
const ADDED: readonly (readonly [keys: RegExp, lackedBy: number])[] = [
  [/^(?:protocol\.spooling\..*|exchange\.compression-codec|spill-compression-codec)$/, OLDEST],
  [/^(?:max-tasks-waiting-for-node-per-query|web-ui\.preview\.enabled)$/, OLDEST],
  [/^(?:discovery\.type|exchange-manager\.config-file|retry-policy\.allowed|query\.max-write-physical-size)$/, 476],
  [/^protocol\.spooling\.unsupported-warning\.enabled$/, 476],
];

function withoutPrefix(key: string): string {
  return key.replace('experimental.', '');
}

function propertyAdvice(key: string, release: number, role: RoleName): string | undefined {
  if (key === 'discovery-server.enabled' && (role === 'worker' || release > 476)) {
    return `Trino does not need ${key}, and this ${role} will not start with it`;
  }
  if (ADDED.some(([keys, lackedBy]) => release <= lackedBy && keys.test(key))) {
    return `Trino ${release} does not have ${key} yet, and will not start`;
  }
  const retired = RETIRED.find(({ keys, between: [last] }) => release > last && keys.test(key));
  if (retired === undefined) return undefined;
  const [, first] = retired.between;
  const outcome = release >= first && Number.isFinite(release) ? 'will not start' : 'this release may not start';
  const remedy = retired.instead === undefined ? '' : `; use ${retired.instead(key)}`;
  return `Trino ${first} and later do not have ${key}, and ${outcome}${remedy}`;
}

function releaseAdvice(release: number): string | undefined {
  if (release < OLDEST) return `is older than Trino ${OLDEST}, and may not take the generated configuration`;
  const isBroken = release === 474 || release === 475;
  return isBroken
    ? `graceful shutdown is broken in Trino ${release}, so scaling down fails queries; use 476`
    : undefined;
}

export const trino: Distribution = {
  product: 'Trino',
  repositories: ['trinodb/trino', 'trinodb/trino-core'],
  releaseInTag: /^(\d{3})(?!\d)/,
  etc: '/etc/trino',
  // Newer images have no grep.
  startedTest: (request) => `case "$(${request})" in *'"starting":false'*) exit 0 ;; esac; exit 1`,
  memory: { queryShare: 0.3, hasTotal: false, percentagesSince: 476 },
  server: {
    // Newer images have no run-trino.
    launcher: ['/usr/lib/trino/bin/launcher', 'run', '--etc-dir', '/etc/trino'],
    dataDirectory: '/data/trino',
    account: 1000,
    jvmOptions: [
      '-server',
      '-XX:+UseG1GC',
      '-XX:+ExplicitGCInvokesConcurrent',
      '-XX:+ExitOnOutOfMemoryError',
      '-XX:-OmitStackTraceInFastThrow',
      // Queries are compiled to classes, so the JIT needs more room and more tries than it has by default.
      '-XX:ReservedCodeCacheSize=256M',
      '-XX:PerMethodRecompilationCutoff=10000',
      '-XX:PerBytecodeRecompilationCutoff=10000',
      '-Djdk.attach.allowAttachSelf=true',
      '-Djdk.nio.maxCachedBufferSize=2000000',
      // Java 17 takes its charset from the locale, and Trino exits unless that is UTF-8.
      '-Dfile.encoding=UTF-8',
    ],
    neededJvmOptions: [],
    discovery: {},
    guardsNodes: true,
    refusesPlainHttp: true,
    reloadsCertificate: true,
    servesMetrics: true,
    rereadsEtc: true,
    spillPrefix: '',
    forwardedHeaders: { property: 'http-server.process-forwarded', since: 0 },
    ruleLists: [
      ...['catalogs', 'schemas', 'tables', 'functions', 'procedures', 'queries', 'impersonation', 'principals'],
      ...['authorization', 'system_information', 'system_session_properties', 'catalog_session_properties'],
    ],
    optionalGroupMemorySince: 476,
    propertyAdvice,
    renamedConnectors: new Map([['hive-hadoop2', 'hive']]),
    releaseAdvice,
  },
};
