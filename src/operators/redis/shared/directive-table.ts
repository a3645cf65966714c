// What Redis 7.0 to 8.8 and Valkey 9.1 make of directives. A test compares the defaults with real servers.

export interface ValueRule {
  readonly pattern: RegExp;
  /** Completes "must be ...". */
  readonly expected: string;
}

export interface Directive {
  readonly rule: ValueRule;
  /** What a running server goes back to when the directive is removed. One that has none is rolled out. */
  readonly builtIn?: string;
  readonly builtInOfValkey?: string;
}

const rule = (pattern: RegExp, expected: string): ValueRule => ({ pattern, expected });
const oneOf = (...words: string[]): ValueRule =>
  rule(new RegExp(`^(?:${words.join('|')})$`, 'i'), `one of ${words.join(', ')}`);

export const YES_OR_NO = oneOf('yes', 'no');
const INTEGER = rule(/^(?:0|-?[1-9]\d{0,17})$/, 'a whole number');
const COUNT = rule(/^(?:0|[1-9]\d{0,8})$/, 'a whole number of 0 or more');
const SIZE = rule(/^\d{1,18}(?:b|[kmg]b?)?$/i, 'a whole number of bytes, or one with a unit such as mb or gb');
const LIMIT = String.raw`(?:normal|replica|slave|pubsub)(?: \d+(?:b|[kmg]b?)?){2} \d+`;
const SHUTDOWN = rule(
  /^(?:(?:default|save|nosave|now|force)(?: |$))+$/i,
  'default, or some of save, nosave, now, force',
);
const POLICIES = ['lru', 'lfu', 'lrm', 'random'].flatMap((order) => [`allkeys-${order}`, `volatile-${order}`]);

type Entry = readonly [string, Directive];

const live = (rule: ValueRule, builtIns: Readonly<Record<string, string | number>>): Entry[] =>
  Object.entries(builtIns).map(([name, builtIn]) => [name, { rule, builtIn: String(builtIn) }]);
const switches = (builtIn: string, builtInOfValkey: string, names: string): Entry[] =>
  names.split(/\s+/).map((name) => [name, { rule: YES_OR_NO, builtIn, builtInOfValkey }]);
const rolledOut = (rule: ValueRule, ...names: string[]): Entry[] => names.map((name) => [name, { rule }]);

export const DIRECTIVES: ReadonlyMap<string, Directive> = new Map([
  ...switches(
    'yes',
    'yes',
    `activerehashing aof-load-truncated aof-rewrite-incremental-fsync aof-use-rdb-preamble crash-log-enabled
    crash-memcheck-enabled dynamic-hz jemalloc-bg-thread latency-tracking rdb-save-incremental-fsync rdbcompression
    repl-diskless-sync replica-ignore-maxmemory replica-read-only replica-serve-stale-data stop-writes-on-bgsave-error`,
  ),
  ...switches(
    'no',
    'no',
    `activedefrag aof-timestamp-enabled dual-channel-replication-enabled extended-redis-compatibility
    no-appendfsync-on-rewrite rdb-del-sync-files repl-disable-tcp-nodelay`,
  ),
  ...switches(
    'no',
    'yes',
    `hide-user-data-from-log lazyfree-lazy-eviction lazyfree-lazy-expire lazyfree-lazy-server-del lazyfree-lazy-user-del
    lazyfree-lazy-user-flush replica-lazy-flush`,
  ),
  ...live(COUNT, {
    ...{ 'acllog-max-len': 128, 'active-expire-effort': 1, 'auto-aof-rewrite-percentage': 100, hz: 10, timeout: 0 },
    ...{ 'active-defrag-cycle-max': 25, 'active-defrag-cycle-min': 1, 'active-defrag-max-scan-fields': 1000 },
    ...{ 'active-defrag-threshold-lower': 10, 'active-defrag-threshold-upper': 100, 'busy-reply-threshold': 5000 },
    ...{ 'hash-max-listpack-entries': 512, 'latency-monitor-threshold': 0, 'lfu-decay-time': 1, 'lfu-log-factor': 10 },
    ...{ 'list-compress-depth': 0, maxclients: 10000, 'maxmemory-eviction-tenacity': 10, 'maxmemory-samples': 5 },
    ...{ 'max-new-connections-per-cycle': 10, 'max-new-tls-connections-per-cycle': 1, 'repl-timeout': 60 },
    ...{ 'repl-diskless-sync-delay': 5, 'repl-diskless-sync-max-replicas': 0, 'set-max-intset-entries': 512 },
    ...{ 'set-max-listpack-entries': 128, 'set-max-listpack-value': 64, 'shutdown-timeout': 10, 'tcp-keepalive': 300 },
    ...{ 'slowlog-max-len': 128, 'stream-node-max-entries': 100, 'tracking-table-max-keys': 1000000 },
    ...{ 'lua-time-limit': 5000, 'zset-max-listpack-entries': 128 },
  }),
  ...live(INTEGER, { 'list-max-listpack-size': -2, 'slowlog-log-slower-than': 10000 }),
  ...live(SIZE, {
    ...{ 'active-defrag-ignore-bytes': 104857600, 'auto-aof-rewrite-min-size': 67108864, maxmemory: 0 },
    ...{ 'client-query-buffer-limit': 1073741824, 'hash-max-listpack-value': 64, 'hll-sparse-max-bytes': 3000 },
    ...{ 'proto-max-bulk-len': 536870912, 'stream-node-max-bytes': 4096, 'zset-max-listpack-value': 64 },
  }),
  ...live(rule(/^\d+(?:%|b|[kmg]b?)?$/i, `${SIZE.expected}, or a percentage`), { 'maxmemory-clients': 0 }),
  ...live(oneOf('noeviction', ...POLICIES, 'volatile-ttl'), { 'maxmemory-policy': 'noeviction' }),
  ...live(oneOf('always', 'everysec', 'no'), { appendfsync: 'everysec' }),
  ...live(oneOf('debug', 'verbose', 'notice', 'warning', 'nothing'), { loglevel: 'notice' }),
  ...live(oneOf('no', 'yes', 'relative', 'absolute'), { 'oom-score-adj': 'no' }),
  ...live(oneOf('no', 'yes', 'clients'), { 'sanitize-dump-payload': 'no' }),
  ...live(oneOf('ignore', 'panic', 'panic-on-replicas'), { 'propagation-error-behavior': 'ignore' }),
  ...live(oneOf('disabled', 'on-empty-db', 'swapdb', 'flushdb', 'flush-before-load'), {
    'repl-diskless-load': 'disabled',
  }),
  ...live(SHUTDOWN, { 'shutdown-on-sigint': 'default', 'shutdown-on-sigterm': 'default' }),
  ...live(rule(/^[a-z$]*$/i, 'letters such as KEA'), { 'notify-keyspace-events': '' }),
  ...live(rule(/^-?\d+(?: -?\d+){2}$/, 'three whole numbers'), { 'oom-score-adj-values': '0 200 800' }),
  ...live(rule(/^(?:[\d.]+(?: [\d.]+)*)?$/, 'numbers, separated by spaces'), {
    'latency-tracking-info-percentiles': '50 99 99.9',
  }),
  ...live(rule(/^(?:[1-9]\d* \d+(?: [1-9]\d* \d+)*)?$/, 'pairs of seconds and changes, or empty'), {
    save: '3600 1 300 100 60 10000',
  }),
  ...live(
    rule(new RegExp(`^${LIMIT}(?: ${LIMIT})*$`, 'i'), 'a class, two sizes and seconds, such as pubsub 32mb 8mb 60'),
    {
      'client-output-buffer-limit': 'normal 0 0 0 slave 268435456 67108864 60 pubsub 33554432 8388608 60',
    },
  ),
  // A server could take these while it runs, but the scripts steer them by what it started with.
  ...rolledOut(YES_OR_NO, 'appendonly'),
  ...rolledOut(rule(/^[1-9]\d{0,8}(?:b|[kmg]b?)?$/i, SIZE.expected), 'repl-backlog-size'),
  ...rolledOut(COUNT, 'min-replicas-to-write', 'min-replicas-max-lag'),
  // The nodes of a cluster judge each other by these, so a rollout is the gentler way to change them.
  ...rolledOut(rule(/^[1-9]\d{3,5}$/, 'milliseconds from 1000 to 999999'), 'cluster-node-timeout'),
  ...rolledOut(COUNT, 'cluster-replica-validity-factor'),
  ...rolledOut(oneOf('hostname', 'ip'), 'cluster-preferred-endpoint-type'),
  ...rolledOut(YES_OR_NO, 'cluster-require-full-coverage', 'cluster-allow-reads-when-down'),
  // Valkey needs it to start from Redis's dump, while the servers that run would refuse it.
  ...rolledOut(oneOf('strict', 'relaxed'), 'rdb-version-check'),
  // A running server does not judge these, so the rules are all that does.
  ...rolledOut(YES_OR_NO, 'always-show-logo', 'disable-thp', 'rdbchecksum', 'set-proc-title'),
  ...rolledOut(rule(/^[1-9]\d{0,5}$/, 'a whole number from 1 to 999999'), 'databases', 'tcp-backlog'),
  ...rolledOut(rule(/^(?:[1-9]\d?|1[01]\d|12[0-8])$/, 'a whole number from 1 to 128'), 'io-threads'),
  ...rolledOut(
    oneOf('no', 'yes', 'local'),
    'enable-debug-command',
    'enable-module-command',
    'enable-protected-configs',
  ),
]);

export const isLive = (name: string): boolean => DIRECTIVES.get(name)?.builtIn !== undefined;
/** Its value is never shown to a server before the rollout. */
export const isJudgedByRule = (name: string): boolean => DIRECTIVES.has(name) && !isLive(name);
