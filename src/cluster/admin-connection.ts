// Which cluster a person's command works on.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { parse } from 'yaml';
import { KeelhookError } from '../kit/base/errors.ts';
import { listAt, textAt, valueAt } from '../kit/base/json.ts';
import { AdminApi } from './admin-api.ts';
import { isInCluster } from './client.ts';
import { connectionTo, loadConfig } from './connection.ts';
import { kubectlContext, type KubectlResult, runKubectl, throughKubectl } from './kubectl.ts';

const SIGN_IN_MS = 300_000;
/** The client library passes over these, and would act as somebody else. */
const KUBECTL_ONLY = ['tokenFile', 'as-groups', 'as-uid', 'as-user-extra'];

export interface ClusterChoice {
  readonly kubeconfig?: string;
  readonly context?: string;
}

export interface AdminConnection {
  readonly api: AdminApi;
  /** The context's name and its server, for telling the user which cluster this is. */
  readonly description: string;
  /** The context's. */
  readonly namespace: string;
  /** Runs kubectl on the same cluster. Gives nothing if there is none. */
  readonly kubectl: (args: readonly string[]) => Promise<KubectlResult | undefined>;
}

/** Chooses what kubectl chooses, and sends nothing yet. */
export async function connectAdmin({ kubeconfig, context }: ClusterChoice): Promise<AdminConnection> {
  const files = kubeconfig ? [kubeconfig] : defaultFiles();
  // kubectl and the library would both fall back on a port of localhost.
  if (files.length === 0 && !isInCluster()) throw fail('there is no kubeconfig; give --kubeconfig, or set KUBECONFIG');
  if (files.length > 0 && !files.some(existsSync)) throw fail(`there is no kubeconfig at ${files.join(' or ')}`);
  const source = kubeconfig ? [`--kubeconfig=${kubeconfig}`] : [];
  // On Windows, Node.js cannot dial the proxy's socket.
  const canProxy = files.length > 0 && process.platform !== 'win32';
  const chosen = canProxy ? await kubectlContext([...source, `--context=${context ?? ''}`]) : undefined;
  if (chosen === undefined) return withoutKubectl(files, context);
  // By name, in case the current context is switched in between.
  const flags = [...source, `--context=${chosen.name}`];
  return {
    api: new AdminApi(await throughKubectl(flags), chosen.hasPlugin ? SIGN_IN_MS : undefined),
    description: describe(chosen.name, chosen.server),
    namespace: chosen.namespace ?? 'default',
    kubectl: (args) => runKubectl([...flags, ...args]),
  };
}

function defaultFiles(): string[] {
  const listed = (process.env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  return listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')].filter(existsSync);
}

/** One file, or a pod's account, as in Keelhook's own image. */
function withoutKubectl([file, ...others]: readonly string[], context: string | undefined): AdminConnection {
  if (others.length > 0) throw fail('KUBECONFIG names several files. Install kubectl, or give --kubeconfig');
  const config = loadConfig(file);
  if (context && !config.getContextObject(context)) throw fail(`the kubeconfig has no context "${context}"`);
  if (context) config.setCurrentContext(context);
  const users = file === undefined ? [] : listAt(parse(readFileSync(file, 'utf8'), { logLevel: 'silent' }), ['users']);
  const user = users.find((entry) => textAt(entry, 'name') === config.getCurrentUser()?.name);
  const unread = KUBECTL_ONLY.find((field) => valueAt(user, ['user', field]) !== undefined);
  if (unread !== undefined) throw fail(`the kubeconfig's user has ${unread}. Install kubectl, which reads that`);
  const name = config.getCurrentContext();
  return {
    api: new AdminApi(connectionTo(config)),
    description: describe(name, config.getCurrentCluster()?.server ?? ''),
    namespace: config.getContextObject(name)?.namespace ?? 'default',
    kubectl: () => Promise.resolve(undefined),
  };
}

function describe(context: string, server: string): string {
  return `${context} (${server.replace(/\/\/[^/]*@/, '//')})`;
}

function fail(cause: string): KeelhookError {
  return new KeelhookError('InvalidConfiguration', cause);
}
