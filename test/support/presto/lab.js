// A PrestoCluster on a node, and a client for it.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { startLab } from '../lab/index.js';
import { podsWith } from '../lab/pods.js';
import { conditionOf, presto } from './index.js';

export const SLOW = { seconds: 400, every: 1000 };
export const SERVICE = { apiVersion: 'v1', kind: 'Service' };

export async function startPrestoLab(t, node, options) {
  const lab = await startLab(t, [presto], { plane: node.plane, ...options });
  await lab.startDriver();
  return { lab, namespace: await lab.createNamespace({ 'pod-security.kubernetes.io/enforce': 'restricted' }) };
}

/** Ready for the present spec, with no rollout left. Fails at once, with the logs, when a pod has. */
export async function untilReady(lab, parent) {
  const { name, namespace } = parent.metadata;
  const hasFailed = ({ status }) => conditionOf(status, 'Progressing')?.reason === 'PodFailed';
  const isReady = ({ metadata, status }) =>
    status?.observedGeneration === metadata.generation &&
    conditionOf(status, 'Ready')?.status === 'True' &&
    conditionOf(status, 'Progressing').reason === 'UpToDate';
  try {
    const live = await lab.until(parent, 'Ready', (object) => isReady(object) || hasFailed(object), SLOW);
    if (hasFailed(live)) throw new Error(conditionOf(live.status, 'Progressing').message);
    return live;
  } catch (error) {
    const { stdout } = await lab.kubectl(['logs', '-n', namespace, '-l', `controller=${name}`, '--tail=30']);
    console.error(stdout.replace(/^(.{300}).+$/gm, '$1'));
    throw error;
  }
}

export function podsOf(lab, { metadata: { name, namespace } }, role) {
  return podsWith(lab, namespace, { controller: name, ...(role && { app: `presto-${role}` }) });
}

export async function addressOf(lab, { metadata: { namespace } }, service) {
  return (await lab.api.get(SERVICE, namespace, service)).spec.clusterIP;
}

/** `options` are those of `https.request`, such as `ca` and `auth`. It names its user to both servers. */
export function clientOf(base, { user = 'test', headers, ...options } = {}) {
  async function send(url, method = 'GET', body = undefined) {
    const target = new URL(url, base);
    const all = { 'x-presto-user': user, 'x-trino-user': user, 'content-type': 'application/json', ...headers };
    const request = (target.protocol === 'https:' ? https : http).request(target, {
      method,
      headers: all,
      agent: false,
      ...options,
    });
    const [response] = await once(request.end(body), 'response');
    return { status: response.statusCode, body: await text(response) };
  }
  async function page(...request) {
    const { status, body } = await send(...request);
    if (status !== 200) throw new Error(`${status} ${body.slice(0, 200)}`);
    const answer = JSON.parse(body);
    if (answer.error) throw new Error(answer.error.message);
    return answer;
  }
  /** The client protocol: follow `nextUri` to the end. */
  async function query(sql, onProgress) {
    const rows = [];
    for (let next = await page('/v1/statement', 'POST', sql); ; next = await page(next.nextUri)) {
      rows.push(...(next.data ?? []));
      await onProgress?.(next.stats);
      if (!next.nextUri) return rows;
    }
  }
  return { send, query };
}
