// `keelhook/server` as a user gets it, outside the checkout.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { EXAMPLES, ROOT, scratch } from '#support/paths.js';
import { mustRun, run } from '#support/processes.js';
import { lacks } from '#support/programs.js';
import { LAMBDA_EVENTS } from '#support/serverless/lambda-events.js';

/** Each line that ends in a comment must be refused. */
const TYPED_SERVER = `
  import Fastify from 'fastify';
  import { operators } from 'keelhook';
  import { createHandler, keelhookPlugin } from 'keelhook/server';
  const options = { operators, token: process.env.TOKEN, kubeconfig: process.env.FILE };
  const app = Fastify();
  await app.register(keelhookPlugin, { ...options, prefix: '/a', logger: app.log });
  await Fastify({ http2: true }).register(keelhookPlugin, options);
  export const answer: Response = await createHandler({ ...options, logger: console })(new Request('https://localhost'));
  app.register(keelhookPlugin, { operators, token: 1 }); // wrong
  app.register(keelhookPlugin, { operators: ['presto'] }); // wrong
  createHandler({ operators, tokens: [] }); // wrong`;

await t.test('keelhook/server, from the tarball', { skip: await lacks('npm') }, async (t) => {
  const cwd = scratch(t);
  const install = (...names) => mustRun('npm', ['install', '--no-audit', '--no-fund', ...names], { cwd });
  const typeErrors = async (source) => {
    writeFileSync(join(cwd, 'server.mts'), source);
    const flags = ['--strict', '--noEmit', '--module', 'nodenext', '--types', 'node', 'server.mts'];
    const { stdout } = await run(join(cwd, 'node_modules', '.bin', 'tsc'), flags, { cwd });
    return stdout.match(/^\S+?\(\d+|^error.*/gm) ?? [];
  };
  writeFileSync(join(cwd, 'package.json'), '{}');
  const [{ filename }] = JSON.parse(await mustRun('npm', ['pack', '--json', '--pack-destination', cwd], { cwd: ROOT }));
  await install(join(cwd, filename), 'typescript@6');
  t.strictSame(await typeErrors("export * from 'keelhook/server';"), [], 'its types need no fastify');

  await install('fastify@5', '@fastify/aws-lambda@6');
  const wrong = TYPED_SERVER.split('\n').flatMap((line, index) =>
    line.endsWith('// wrong') ? `server.mts(${index + 1}` : [],
  );
  t.strictSame(await typeErrors(TYPED_SERVER), wrong);

  cpSync(
    join(cwd, 'node_modules', 'keelhook', 'examples', 'serverless', 'lambda', 'index.mjs'),
    join(cwd, 'index.mjs'),
  );
  const request = { method: 'POST', url: '/sync/prestoclusters', headers: { authorization: 'Bearer a' } };
  const event = LAMBDA_EVENTS['a function URL']({
    ...request,
    body: readFileSync(join(EXAMPLES, 'presto-minimal.yaml')),
  });
  const script = `
    const { handler } = await import('./index.mjs');
    console.error(JSON.parse((await handler(${JSON.stringify(event)}, {})).body).children.length);`;
  const env = { KEELHOOK_TOKEN: 'a', KEELHOOK_KUBECONFIG_TEXT: '{}' };
  const invoked = await run(process.execPath, ['--input-type=module', '--eval', script], { cwd, env });
  t.hasStrict(invoked, { code: 0, stderr: '6\n' }, 'the Lambda example answers, and its process ends');
});
