import { readFileSync } from 'node:fs';
import { call } from '../service/https.js';

/** Go takes them from this variable, if it is set. */
const systemRoots = () => process.env.SSL_CERT_FILE && readFileSync(process.env.SSL_CERT_FILE);

/** A function that calls one hook as its `webhook` block says. Credentials are read once, as Metacontroller does. */
export async function hookCaller(api, signal, { version, webhook }, allowedKeys) {
  if (version !== 'v2') throw new Error('the stand-in speaks only v2');
  const secret = async ({ namespace, name, key }) => {
    const { data } = await api.get({ apiVersion: 'v1', kind: 'Secret' }, namespace, name);
    return Buffer.from(data[key], 'base64').toString().trim();
  };
  const { inline, secretRef } = webhook.caBundle ?? {};
  const ca = secretRef ? await secret(secretRef) : (inline ?? systemRoots());
  const headers = { authorization: `${webhook.authorization.type} ${await secret(webhook.authorization.secretRef)}` };
  return async (body) => {
    const deadline = AbortSignal.any([signal, AbortSignal.timeout(parseInt(webhook.timeout) * 1000)]);
    const answer = await call(webhook.url, { method: 'POST', ca, headers, body, signal: deadline, agent: false });
    if (answer.status === 429)
      throw Object.assign(new Error('429'), { retryAfter: Number(answer.headers['retry-after'] ?? 0) });
    if (answer.status !== 200) throw new Error(`${webhook.url} answered ${answer.status}: ${answer.text}`);
    const reply = JSON.parse(answer.text);
    const unknown = Object.keys(reply).filter((key) => !allowedKeys.includes(key));
    if (unknown.length > 0) throw new Error(`strict mode refuses the keys ${unknown.join(', ')}`);
    return reply;
  };
}
