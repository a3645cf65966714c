import { Agent, request, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { KeelhookError, safeMessage } from '../kit/base/errors.ts';
import { toJson } from '../kit/base/exact-json.ts';

export interface ApiRequest {
  readonly method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly body?: unknown;
  readonly contentType?: string;
}

export interface ApiResponse {
  readonly status: number;
  readonly body: string;
}

export type Send = (request: ApiRequest, signal: AbortSignal) => Promise<ApiResponse>;

/** The path of a kubeconfig, or what such a file would hold. */
export type Kubeconfig = string | { readonly text: string };

export function openConnection(kubeconfig: Kubeconfig | undefined, keepAlive: boolean): Send {
  return connectionTo(loadConfig(kubeconfig, 'loadFromCluster'), keepAlive);
}

/**
 * The client library supplies addresses and credentials, which it also refreshes. Bodies bypass its typed models,
 * which drop the fields that they do not know.
 */
export function connectionTo(config: KubeConfig, keepAlive = true): Send {
  const { server = '', proxyUrl } = config.getCurrentCluster() ?? {};
  if (!server.startsWith('https://')) {
    throw new KeelhookError('InvalidConfiguration', "the kubeconfig's current context must name an https:// server");
  }
  // The library makes a new agent for each call, which would cost a TLS handshake each time.
  const pooled = proxyUrl ? {} : { agent: new Agent({ keepAlive, timeout: 30_000 }) };
  return async ({ method, path, body, contentType = 'application/json' }, signal) => {
    try {
      const headers = { accept: 'application/json', 'content-type': contentType, 'user-agent': 'keelhook' };
      const options: RequestOptions = { method, headers, signal };
      await config.applyToHTTPSOptions(options);
      const payload = body === undefined ? '' : toJson(body);
      return await exchange(server.replace(/\/$/, '') + path, { ...options, ...pooled }, payload);
    } catch (error) {
      throw new KeelhookError('ClusterUnavailable', `the API server cannot be reached: ${safeMessage(error)}`);
    }
  };
}

export function loadConfig(
  kubeconfig: Kubeconfig | undefined,
  otherwise: 'loadFromCluster' | 'loadFromDefault',
): KubeConfig {
  const config = new KubeConfig();
  try {
    if (kubeconfig === undefined) config[otherwise]();
    else if (typeof kubeconfig === 'string') config.loadFromFile(kubeconfig);
    else config.loadFromString(kubeconfig.text);
  } catch (error) {
    throw new KeelhookError('InvalidConfiguration', `the kubeconfig cannot be loaded: ${safeMessage(error)}`);
  }
  return config;
}

function exchange(url: string, options: RequestOptions, payload: string): Promise<ApiResponse> {
  return new Promise((resolve, reject) => {
    const outgoing = request(url, options, (response) => {
      text(response).then((body) => resolve({ status: response.statusCode ?? 0, body }), reject);
    });
    // Node sends a DELETE's body unframed otherwise, and with it would go the uid precondition.
    outgoing.setHeader('content-length', Buffer.byteLength(payload));
    outgoing.on('error', reject).end(payload);
  });
}
