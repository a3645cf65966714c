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

export function listenerOf(config: Properties): Listener {
  const scheme = flag(config, 'http-server.http.enabled') === false ? 'https' : 'http';
  return { scheme, port: parsePort(literal(config, portProperty(scheme))) ?? DEFAULT_PORTS[scheme] };
}

export function urlOf({ scheme, port }: Listener, host: string): string {
  return `${scheme}://${host}:${port}`;
}
