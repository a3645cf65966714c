// The users that Keelhook, the scripts, replicas and sentinels sign in as. Their passwords differ from cluster to
// cluster, which is what keeps clusters apart when a pod's IP passes from one to another.

/** The keys of the Secret that holds their passwords. */
export const ACCOUNTS = ['admin', 'replica', 'sentinel'] as const;
export type Account = (typeof ACCOUNTS)[number];

export const USERS: Readonly<Record<Account, string>> = {
  admin: 'keelhook',
  replica: 'keelhook-replica',
  sentinel: 'keelhook-sentinel',
};

/** Nobody can sign in as it. The agent keeps its report in this user's key patterns, where Keelhook can read it. */
export const REPORT_USER = 'keelhook-report';

const SENTINEL_CHANNEL = '__sentinel__:hello';

export const REPLICA_RULES = '+ping +psync +sync +replconf';
/** What Sentinel may always do on a server. The agent adds the two below, as the server's state allows. */
export const WATCH_RULES = `&${SENTINEL_CHANNEL} +info +role +subscribe +publish +multi +exec +client +config|rewrite +script|kill`;
export const PING_RULES = '+ping';
export const STEER_RULES = '+slaveof +replicaof +failover';

// A sentinel whose AUTH fails carries on as `default`, so that user must be of no use to another cluster's.
export const NO_STEERING = '-slaveof -replicaof';
export const NO_VOTING = '-publish -sentinel|is-master-down-by-addr';

/** An ACL cannot forbid one channel, so these patterns match every other. */
function channelsBut(name: string): string {
  const prefixes = Array.from({ length: name.length }, (_, length) => name.slice(0, length));
  return [...prefixes.map((prefix) => `&${prefix} &${prefix}[^${name.charAt(prefix.length)}]*`), `&${name}?*`].join(
    ' ',
  );
}

/** Otherwise the sentinels of two clusters with one name would find each other, and adopt each other's master. */
export const NO_SENTINEL_CHANNEL = `-publish -subscribe (+publish +subscribe ${channelsBut(SENTINEL_CHANNEL)})`;
