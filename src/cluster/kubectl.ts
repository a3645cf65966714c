// Lets kubectl choose the cluster and sign in, since nothing else reads every kubeconfig as it does.
import { execFile, spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { request } from 'node:http';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { KeelhookError, safeMessage } from '../kit/base/errors.ts';
import { parseOrNothing } from '../kit/base/exact-json.ts';
import { textAt, valueAt } from '../kit/base/json.ts';
import { exchange, headersFor, type Send } from './connection.ts';

export interface KubeContext {
  readonly name: string;
  readonly server: string;
  readonly namespace: string | undefined;
  /** Its user signs in through a plugin, which may wait for a person. */
  readonly hasPlugin: boolean;
}

export interface KubectlResult {
  readonly output: string;
  readonly failure?: string;
}

const TIMEOUT_MS = 15_000;

/**
 * The proxy must not outlive us, even if we are killed: the subshell waits for our end of descriptor 3 to close.
 * The socket's directory is ours alone, so no other user can borrow the credentials.
 */
const PROXY = `directory=$1; shift
(read -r _ <&3; kill $$; rm -rf "$directory") >/dev/null 2>&1 &
exec kubectl proxy --unix-socket="$directory/api" --disable-filter --append-server-path "$@" 3<&-`;

/** The context that kubectl would use with `flags`, or nothing if there is no kubectl. */
export async function kubectlContext(flags: readonly string[]): Promise<KubeContext | undefined> {
  const result = await runKubectl(['config', 'view', '--minify', '--output=json', ...flags]);
  if (result === undefined) return undefined;
  const { output, failure } = result;
  if (failure !== undefined) {
    const cause = failure.includes('current-context must') ? 'it has no current context; give --context' : failure;
    throw new KeelhookError('InvalidConfiguration', `the kubeconfig cannot be loaded: ${cause}`);
  }
  const view = parseOrNothing(output);
  return {
    name: textAt(view, 'current-context') ?? '',
    server: textAt(view, 'clusters', 0, 'cluster', 'server') ?? '',
    namespace: textAt(view, 'contexts', 0, 'context', 'namespace'),
    hasPlugin: valueAt(view, ['users', 0, 'user', 'exec']) !== undefined,
  };
}

/** Gives nothing if there is no kubectl. */
export function runKubectl(args: readonly string[]): Promise<KubectlResult | undefined> {
  return new Promise((resolve) => {
    execFile('kubectl', args, { timeout: TIMEOUT_MS }, (error, output, stderr) => {
      const cause = error?.killed === true ? 'kubectl gave no answer in time' : safeMessage(error);
      const failure = error ? stderr.replace(/^error: /, '').trim() || cause : undefined;
      resolve(error?.code === 'ENOENT' ? undefined : { output, failure });
    });
  });
}

/** Sends through a `kubectl proxy`, whose plugins get this terminal. */
export async function throughKubectl(flags: readonly string[]): Promise<Send> {
  const directory = mkdtempSync(join(tmpdir(), 'keelhook-'));
  const proxy = spawn('sh', ['-c', PROXY, 'sh', directory, ...flags], {
    stdio: ['inherit', 'pipe', 'inherit', 'pipe'],
  });
  const pipes = [proxy.stdout, proxy.stdio[3]] as Socket[];
  await new Promise((resolve, reject) => {
    const fail = (): void => {
      for (const pipe of pipes) pipe.destroy();
      reject(new KeelhookError('InvalidConfiguration', 'kubectl cannot connect with this kubeconfig'));
    };
    // Its one line of output says that it listens.
    proxy.on('error', fail).on('exit', fail).stdout?.once('data', resolve);
  });
  for (const handle of [proxy, ...pipes]) handle.unref();

  return async ({ method, path, body, contentType }, signal) => {
    const unreachable = (cause: string): KeelhookError =>
      new KeelhookError('ClusterUnavailable', `the API server cannot be reached: ${cause}`);
    const options = { socketPath: join(directory, 'api'), method, path, headers: headersFor(contentType), signal };
    const answer = await exchange(request(options), body).catch((error: unknown) => {
      throw unreachable(safeMessage(error));
    });
    // The proxy reports its own failures as plain text, without the id that an API server gives every answer.
    const { 'audit-id': id, 'content-type': type } = answer.headers ?? {};
    if (answer.status === 500 && id === undefined && type?.startsWith('text/plain'))
      throw unreachable(answer.body.trim().split('\n')[0] ?? '');
    return answer;
  };
}
