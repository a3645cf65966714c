// What the scripts in the published images make of a pod's variables, from a reading of them at each release tag.
import { isBelow } from '#dist/kit/kube/image.js';

const words = (text = '') => text.match(/\S+/g) ?? [];

/** Before 0.5.0, the bookie image reads one list. */
export function bookieFlags(env, version) {
  const lists = isBelow(version, '0.5.0') ? ['EXTRA'] : ['MEM', 'GC', 'GC_LOGGING', 'EXTRA'];
  return lists.flatMap((name) => words(env[`BOOKIE_${name}_OPTS`]));
}

/** The lines that the bookie image puts into bk_server.conf. */
export function bookieSettings(env, version) {
  if (isBelow(version, '0.5.0')) {
    return {
      autoRecoveryDaemonEnabled: env.BK_AUTORECOVERY ?? 'false',
      useHostNameAsBookieID: env.BK_useHostNameAsBookieID ?? 'false',
    };
  }
  // It drops a key that its files do not mention, and BookKeeper ignores one that it does not know.
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (/^BK_/.test(name) ? [[name.slice(3), value]] : [])),
  );
}

/** The start script's own flags, which come before JAVA_OPTS. */
export const START_FLAGS = { 'pravega-controller': ['-Xms128m'], 'pravega-segmentstore': ['-Xms512m'] };

export function pravegaFlags(env, component) {
  return [...START_FLAGS[component], ...words(env.JAVA_OPTS)];
}

/** What a segment store behind a load balancer adds to JAVA_OPTS, unquoted, from the Service named like its pod. */
export function publishedFlags({ metadata, spec }, version) {
  const host = metadata.annotations['external-dns.alpha.kubernetes.io/hostname'].replace(/\.$/, '');
  const ports = spec.ports.slice(0, isBelow(version, '0.13.0') ? undefined : 1).map(({ port }) => port);
  const properties = {
    'published.host.nameOrIp': host,
    'listener.host.nameOrIp': '0.0.0.0',
    'published.port': ports.join(' '),
  };
  return {
    host,
    flags: Object.entries(properties)
      .map(([key, value]) => `-Dpravegaservice.service.${key}=${value}`)
      .join(' '),
  };
}
