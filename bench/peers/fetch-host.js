// Plays a platform that runs a function of the Fetch API: Keelhook's, or with `bare` one that only allows.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { buffer } from 'node:stream/consumers';

const [port, certDir, which] = process.argv.slice(2);
const tls = { cert: readFileSync(`${certDir}/tls.crt`), key: readFileSync(`${certDir}/tls.key`) };

async function allow(request) {
  const { uid } = (await request.json()).request;
  return Response.json({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    response: { uid, allowed: true },
  });
}

async function keelhook() {
  const [{ operators }, { createHandler }] = await Promise.all([import('keelhook'), import('keelhook/server')]);
  return createHandler({ operators, token: readFileSync(`${certDir}/token`, 'utf8') });
}

const handler = which === 'bare' ? allow : await keelhook();

createServer(tls, async (incoming, outgoing) => {
  const { method, headers, url } = incoming;
  const response = await handler(
    new Request(`https://localhost${url}`, { method, headers, body: await buffer(incoming) }),
  );
  outgoing.statusCode = response.status;
  outgoing.setHeaders(response.headers).end(await response.text());
}).listen(Number(port), '127.0.0.1');
