import { flag, literal, type Properties } from './properties.ts';

/** Where one role answers. */
export interface Listener {
  readonly scheme: 'http' | 'https';
  readonly port: number;
}

export const DEFAULT_PORTS = { http: 8080, https: 8443 } as const;

export const portProperty = (scheme: Listener['scheme']): string => `http-server.${scheme}.port`;

export function parsePort(text = ''): number | undefined {
  const port = /^\+?\d+$/.test(text) ? Number(text) : 0;
  return port >= 1 && port <= 65_535 ? port : undefined;
}

/** The one that probes and generated URIs use. */
export function listenerOf(config: Properties): Listener {
  return listenerFor(config, flag(config, 'http-server.http.enabled') === false ? 'https' : 'http');
}

/** That one, and then HTTPS if it is on beside HTTP. */
export function listenersOf(config: Properties): Listener[] {
  const main = listenerOf(config);
  const hasBoth = main.scheme === 'http' && flag(config, 'http-server.https.enabled') === true;
  return hasBoth ? [main, listenerFor(config, 'https')] : [main];
}

export function listenerFor(config: Properties, scheme: Listener['scheme']): Listener {
  return { scheme, port: parsePort(literal(config, portProperty(scheme))) ?? DEFAULT_PORTS[scheme] };
}

export function urlOf({ scheme, port }: Listener, host: string): string {
  return `${scheme}://${host}:${port}`;
}
