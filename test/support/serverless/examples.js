// The processes that examples/serverless describes. `secrets` has the content of each secret by its name.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { MAIN } from '../cli.js';
import { ROOT } from '../paths.js';

export const SERVERLESS = join(ROOT, 'examples', 'serverless');

/** `{ args, env }` for Node.js, from a Knative Service. Only its paths, moved below `root`, and its address change. */
export function containerProcess(service, secrets, root) {
  const { containers, volumes } = service.spec.template.spec;
  const [{ args, env, volumeMounts }] = containers;
  for (const { name, mountPath } of volumeMounts) {
    const { secretName, items = [{ path: 'token' }] } = volumes.find((volume) => volume.name === name).secret;
    mkdirSync(join(root, mountPath), { recursive: true });
    writeFileSync(join(root, mountPath, items[0].path), secrets[secretName]);
  }
  const { NODE_OPTIONS, ...variables } = Object.fromEntries(
    env.map(({ name, value }) => [name, value.startsWith('/') ? join(root, value) : value]),
  );
  return { args: [...NODE_OPTIONS.split(' '), MAIN, ...args], env: { ...variables, KEELHOOK_HOST: '127.0.0.1' } };
}

/** The same, from the Lambda example's template. */
export function lambdaProcess(secrets) {
  const template = parse(readFileSync(join(SERVERLESS, 'lambda', 'template.yaml'), 'utf8'));
  const { Handler, Environment } = template.Resources.Keelhook.Properties;
  const [module, name] = Handler.split('.');
  const resolved = (text) => text.replace(/^\{\{resolve:secretsmanager:(.*)\}\}$/, (_, secret) => secrets[secret]);
  return {
    args: [join(import.meta.dirname, 'lambda-runtime.js'), join(SERVERLESS, 'lambda', `${module}.mjs`), name],
    env: Object.fromEntries(Object.entries(Environment.Variables).map(([key, text]) => [key, resolved(text)])),
  };
}
