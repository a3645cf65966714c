import type { Resources } from '../../../kit/index.ts';
import type { Server } from '../distributions/distribution.ts';
import type { RoleName } from '../names.ts';
import type { Feature } from './features.ts';
import { completeJvmConfig } from './jvm.ts';
import { DEFAULT_PORTS, type Listener, urlOf } from './listener.ts';
import { completeProperties } from './properties.ts';

export const CONFIG_FILE = 'config.properties';
export const NODE_FILE = 'node.properties';
export const JVM_FILE = 'jvm.config';
export const GRACE_PROPERTY = 'shutdown.grace-period';

/** A role's etc directory: file names, and their contents. */
export type Files = Readonly<Record<string, string>>;

/** Nothing here depends on the number of workers, so that scaling restarts nothing. */
export interface FileContext {
  readonly server: Server;
  readonly features: readonly Feature[];
  /** The Service through which workers reach the coordinator. */
  readonly service: string;
  readonly coordinator: Listener;
  /** The other role's `node.environment`, if the user set one. */
  readonly environment: string | undefined;
  readonly resources: Resources | undefined;
}

/** The official image's own configuration is hidden, so these files must be enough to start. */
export function completeFiles(role: RoleName, written: Files, around: FileContext): Files {
  const { server, features } = around;
  const node = { 'node.environment': around.environment ?? 'production', 'node.data-dir': server.dataDirectory };
  const added = features.flatMap(({ defaults, fixed }) => Object.entries({ ...defaults, ...fixed }));
  return {
    ...Object.fromEntries(features.flatMap(({ files = {} }) => Object.entries(files))),
    ...written,
    [CONFIG_FILE]: completeProperties(written[CONFIG_FILE], {
      ...configDefaults(role, around),
      ...Object.fromEntries(added),
    }),
    [NODE_FILE]: completeProperties(written[NODE_FILE], node),
    [JVM_FILE]: completeJvmConfig(written[JVM_FILE] ?? server.jvmOptions.join('\n'), around.resources),
  };
}

function configDefaults(role: RoleName, { server, service, coordinator }: FileContext): Record<string, string> {
  const port = { 'http-server.http.port': String(DEFAULT_PORTS.http) };
  if (role === 'worker') {
    return { coordinator: 'false', ...port, 'discovery.uri': urlOf(coordinator, service), [GRACE_PROPERTY]: '30s' };
  }
  return {
    coordinator: 'true',
    ...server.discovery,
    'node-scheduler.include-coordinator': 'false',
    ...port,
    'discovery.uri': urlOf(coordinator, 'localhost'),
  };
}
