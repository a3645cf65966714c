import { request } from 'node:https';
import { text } from 'node:stream/consumers';

/** Resolves with the response stream. `options` are those of `https.request`, and a `body` to send as JSON. */
export function open(url, { body, headers, ...options }) {
  const payload = body === undefined ? '' : JSON.stringify(body);
  const all = { 'content-type': 'application/json', 'content-length': Buffer.byteLength(payload), ...headers };
  return new Promise((resolve, reject) => {
    request(url, { ...options, headers: all }, resolve)
      .on('error', reject)
      .end(payload);
  });
}

export async function call(url, options) {
  const response = await open(url, options);
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}
