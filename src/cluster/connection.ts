import type { ClientRequest, IncomingHttpHeaders } from 'node:http';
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
  readonly headers?: IncomingHttpHeaders;
}

export type Send = (request: ApiRequest, signal: AbortSignal) => Promise<ApiResponse>;

/** The path of a kubeconfig, or what such a file would hold. */
export type Kubeconfig = string | { readonly text: string };

export function openConnection(kubeconfig: Kubeconfig | undefined, keepAlive: boolean): Send {
  return connectionTo(loadConfig(kubeconfig), keepAlive);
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
  return async ({ method, path, body, contentType }, signal) => {
    try {
      const options: RequestOptions = { method, headers: headersFor(contentType), signal };
      await config.applyToHTTPSOptions(options);
      return await exchange(request(server.replace(/\/$/, '') + path, { ...options, ...pooled }), body);
    } catch (error) {
      throw new KeelhookError('ClusterUnavailable', `the API server cannot be reached: ${safeMessage(error)}`);
    }
  };
}

/** With no kubeconfig, the pod's account. */
export function loadConfig(kubeconfig: Kubeconfig | undefined): KubeConfig {
  const config = new KubeConfig();
  try {
    if (kubeconfig === undefined) config.loadFromCluster();
    else if (typeof kubeconfig === 'string') config.loadFromFile(kubeconfig);
    else config.loadFromString(kubeconfig.text);
  } catch (error) {
    throw new KeelhookError('InvalidConfiguration', `the kubeconfig cannot be loaded: ${safeMessage(error)}`);
  }
  return config;
}

export function headersFor(contentType = 'application/json'): Record<string, string> {
  return { accept: 'application/json', 'content-type': contentType, 'user-agent': 'keelhook' };
}

export function exchange(outgoing: ClientRequest, body: unknown): Promise<ApiResponse> {
  const payload = body === undefined ? '' : toJson(body);
  return new Promise((resolve, reject) => {
    outgoing.on('response', (response) => {
      const { statusCode: status = 0, headers } = response;
      text(response).then((body) => resolve({ status, headers, body }), reject);
    });
    // Node sends a DELETE's body unframed otherwise, and with it would go the uid precondition.
    outgoing.setHeader('content-length', Buffer.byteLength(payload));
    outgoing.on('error', reject).end(payload);
  });
}
