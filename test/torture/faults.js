// The faults. Each takes effect, and returns the function that heals it if it lasts. Each counts itself once it is real.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { sizeOf } from './ledger.js';

const EVERYONE = ['servers', 'sentinels', 'keelhook', 'clients', 'dns'];

function record(cluster, fault, detail, { isGentle = false } = {}) {
  cluster.isFaultFree &&= isGentle;
  cluster.history.count('faults', fault);
  cluster.note('fault', `${fault}: ${detail}`);
}

export async function deletePod(cluster, { pod }) {
  record(cluster, 'delete', pod.name, { isGentle: true });
  await cluster.delete(pod);
}

export async function forceDelete(cluster, { pod }) {
  record(cluster, 'force-delete', pod.name);
  await cluster.delete(pod, { gracePeriodSeconds: 0 });
}

const crash = (container) => container.kill({ text: 'a kill', isFault: true });

/** With `onlyServer`, the server dies as of a crash, and the rest of the container sees that. */
export async function kill(cluster, { container, name }, { onlyServer = false } = {}) {
  record(cluster, 'kill', `${name}${onlyServer ? ', only its server' : ''}`);
  await container.started;
  if (onlyServer && container.signal('SIGKILL', { onlyServer }) > 0)
    container.cause = { text: 'a kill of its server', isFault: true };
  else await crash(container);
}

/** Its container is not restarted until this heals. */
export async function killForGood(cluster, member) {
  member.pod.keptDown++;
  await kill(cluster, member);
  return () => member.pod.keptDown--;
}

export async function freeze(cluster, member, { onlyServer = false } = {}) {
  await member.container.started;
  await member.sample?.();
  if (member.container.isRunning) record(cluster, 'freeze', `${member.name}${onlyServer ? ', only its server' : ''}`);
  return member.container.freeze({ onlyServer });
}

/** As on a busy disk, the next sync of its log in the background does not return. */
export async function stallLogSync(cluster, { container, name }) {
  const [pid] = container.processes({ onlyServer: true });
  const isSyncer = (id) => readFileSync(`/proc/${pid}/task/${id}/comm`, 'utf8').startsWith('bio_aof');
  const thread = readdirSync(`/proc/${pid}/task`).find(isSyncer);
  const delay = ['-e', 'trace=fdatasync', '-e', 'inject=fdatasync:delay_enter=60s'];
  const tracer = spawn('strace', [...delay, '-p', thread], { stdio: ['ignore', 'ignore', 'pipe'] });
  const [greeting] = await once(tracer.stderr, 'data');
  if (!greeting.includes('attached')) throw new Error(String(greeting));
  record(cluster, 'stall-log-sync', name);
  return () => tracer.kill('SIGKILL');
}

export async function loseNode(cluster, member, { isFrozen = false } = {}) {
  const { pod, container, name } = member;
  record(cluster, 'lose-node', `${name}, whose processes ${isFrozen ? 'freeze' : 'die'}`);
  const findNode = pod.loseNode();
  const mend = await cluster.tenant.cut([name], EVERYONE);
  await container.started;
  await member.sample?.();
  const thaw = isFrozen ? container.freeze() : await crash(container);
  return async () => {
    thaw?.();
    await mend();
    findNode();
  };
}

/** `these` and `those` are ends as for `Tenant.cut`. */
export function cut(cluster, these, those) {
  const kindOf = (end) => (/-\d+$/.test(end) ? `${end.includes('-sentinel-') ? 'sentinel' : 'server'}s` : end);
  const exists = (kind) => !['servers', 'sentinels'].includes(kind) || cluster[kind].length > 0;
  const kinds = (ends) => [...new Set(ends.map(kindOf))].filter(exists);
  const links = kinds(these).flatMap((a) => kinds(those).map((b) => [a, b].sort().join(' and ')));
  for (const link of new Set(links)) {
    if (link !== 'servers and servers' || cluster.servers.length > 1)
      record(cluster, `cut ${link}`, `${these} from ${those}`);
  }
  return cluster.tenant.cut(these, those);
}

/** Kills the server, and replaces what is on its volume while it is down. */
async function replaceVolume(cluster, pod, fault, copy) {
  const { claim, container } = pod;
  record(cluster, fault, pod.name);
  cluster.hasAlteredVolumes = true;
  claim.locks++;
  await crash(container);
  // The checker hears of the exit in this turn of the event loop, and must judge it by the volume as it was.
  await sleep(0);
  await cluster.checker.idle();
  const held = cluster.onVolume(claim);
  await (typeof copy === 'function' ? copy() : claim.replace(copy));
  cluster.checker.excuse(held, `the change of ${pod.name}'s volume`, claim);
  claim.locks--;
}

export function loseVolume(cluster, { pod }) {
  return replaceVolume(cluster, pod, 'lose-volume');
}

/** Its node file stays, and so does whatever else is not data. */
export function loseData(cluster, { pod }) {
  return replaceVolume(cluster, pod, 'lose-data', () => pod.claim.removeData());
}

/** Takes a backup, which healing puts back. */
export async function staleVolume(cluster, server) {
  const { claim } = server.pod;
  await server.call('BGSAVE').catch(() => {});
  await sleep(500);
  const copy = await claim.copy();
  cluster.note('fault', `the volume of ${server.name} is copied`);
  return async () => {
    const pod = claim.user;
    if (pod?.container) await replaceVolume(cluster, pod, 'stale-volume', copy);
  };
}

export async function fillVolume(cluster, { pod: { claim }, name }) {
  // In place of a save point, which by default is minutes away, and which Redis would retry until it succeeds.
  const save = () =>
    cluster.servers
      .find((server) => server.name === name)
      ?.call('BGSAVE', 'SCHEDULE')
      .catch(() => {});
  await claim.fill();
  if (claim.isFull) record(cluster, 'fill-volume', name);
  await save();
  return async () => {
    await claim.free();
    await save();
  };
}

/** Replaces the pod with one that takes about `seconds` to load its data. With `isEmpty`, it loads the master's. */
export async function loadSlowly(cluster, server, { seconds, isEmpty = false }) {
  const { name } = server;
  const { extraArguments } = cluster.tenant;
  const delay = Math.round((seconds * 1e6) / Math.max(50, sizeOf(server.holds)));
  extraArguments.set(name, `--key-load-delay ${delay} --loading-process-events-interval-bytes 1024`);
  cluster.isFaultFree = false;
  await (isEmpty ? loseVolume(cluster, server) : cluster.delete(server.pod));
  const successor = () => cluster.servers.find((other) => other.name === name && other !== server);
  if (await cluster.until(() => successor()?.isLoading, 20)) record(cluster, 'load-slowly', name);
  extraArguments.delete(name);
  const undo = async () =>
    (await successor()
      ?.call('CONFIG', 'SET', 'key-load-delay', 0)
      .catch(() => {})) === 'OK';
  // A server that is still loading may not answer, and would then load its next full sync slowly too.
  return () => void cluster.until(undo, 120);
}

export function staleDns(cluster) {
  const { services } = cluster.lab.node;
  const { namespace } = cluster;
  if (services.stale.has(namespace)) return undefined;
  const records = services.recordsOf(namespace);
  services.stale.set(namespace, records);
  cluster.isFaultFree = false;
  cluster.note('fault', 'DNS stops changing');
  return () => {
    const text = (all) => JSON.stringify([...all].sort());
    if (text(records) !== text(services.recordsOf(namespace))) record(cluster, 'stale-dns', 'it was out of date');
    services.stale.delete(namespace);
  };
}

/** The pod goes and its successor stays Pending, while the bystander's master, or a sentinel of it, gets the IP. */
export async function reuseIp(cluster, member, { isForced = false, isDnsStale = false, freeSeconds = 0 }) {
  const { bystander } = cluster.history;
  const { pod, name, ip } = member;
  const { unschedulable } = cluster.tenant;
  const { owners } = cluster.lab.node.network;
  const freshenDns = isDnsStale ? staleDns(cluster) : undefined;
  cluster.isFaultFree = false;
  unschedulable.add(name);
  await (isForced ? forceDelete : deletePod)(cluster, member);
  const isFree = await cluster.until(() => !owners.has(ip), 25);
  await sleep(freeSeconds * 1000);
  const heir = (pod.isServer ? undefined : bystander.sentinels[0]) ?? bystander.master;
  if (isFree && heir && !heir.pod.isEnding && !bystander.givenIps?.has(ip)) {
    (bystander.givenIps ??= new Set()).add(ip);
    bystander.tenant.reservedIps.set(heir.name, ip);
    await bystander.delete(heir.pod);
    if (await cluster.until(() => owners.has(ip), 25))
      record(cluster, 'reuse-ip', `${ip} of ${name} went to the bystander's ${heir.name}`);
  }
  return () => {
    unschedulable.delete(name);
    freshenDns?.();
  };
}

/** Its pod and one of another shard are deleted by force, and each comes back with the other's IP. */
export async function swapIps(cluster, server, { pick }) {
  const others = cluster.servers.filter(({ shard, pod }) => shard !== server.shard && !pod.isEnding);
  const pair = [server, others[pick % others.length]];
  const { reservedIps, unschedulable } = cluster.tenant;
  if (pair.some((one) => one === undefined || unschedulable.has(one.name))) return;
  for (const { name } of pair) unschedulable.add(name);
  await Promise.all(pair.map((one) => forceDelete(cluster, one)));
  if (await cluster.until(() => pair.every(({ ip }) => !cluster.lab.node.network.owners.has(ip)), 20)) {
    for (const [index, { name }] of pair.entries()) reservedIps.set(name, pair[1 - index].ip);
    record(cluster, 'swap-ips', pair.map(({ name }) => name).join(' and '));
  }
  for (const { name } of pair) unschedulable.delete(name);
}

export async function killJob(cluster) {
  const pod = cluster.tenant.pods.find(({ runsOnce, container }) => runsOnce && container?.isRunning);
  if (pod === undefined) return;
  record(cluster, 'kill-job', pod.name);
  await crash(pod.container);
}
