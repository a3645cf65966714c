// Even code that never runs is parsed at each start, unless it is in a file of its own.
import { createRequire, isBuiltin } from 'node:module';
import { relative } from 'node:path';

/** These are imported early, but few runs use them. Each loads when one of its exports is first read. */
const USED_LATE = [
  ...['ajv', 'yaml', 'semver', 'node:child_process', 'node:http', 'node:tls'],
  // prom-client's, for exemplars.
  ...['@opentelemetry/api'],
  // The Kubernetes client's, for kubeconfig files, proxies and identity providers. A pod's own account needs none.
  ...['js-yaml', 'jsonpath-plus', 'openid-client', 'socks-proxy-agent', 'whatwg-url'],
];

const anyOf = (specifiers) => new RegExp(`^(${specifiers.join('|')})$`);

/** Adds to `entryPoints` each file that must then be built as CommonJS. */
export function onDemand(entryPoints) {
  const fileFor = (source) => {
    if (isBuiltin(source)) return source;
    const folders = relative('node_modules', source).replace(/\.\w+$/, '');
    const name = `on-demand/${folders.replace(/\W+/g, '-').replace(/^-/, '')}`;
    entryPoints[name] = source;
    return `../${name}.cjs`;
  };
  // From the importer, since two packages may need different versions of a third.
  const sourceOf = ({ path, importer }) => createRequire(importer).resolve(path);
  const standInFor = (source) => `let real;
    for (const name of ${JSON.stringify(Object.keys(createRequire(import.meta.url)(source)))}) {
      const get = () => (real ??= require('${fileFor(source)}'))[name];
      Object.defineProperty(exports, name, { enumerable: true, get });
    }`;
  return {
    name: 'on-demand',
    setup(build) {
      build.onResolve({ filter: /./, namespace: 'stand-in' }, ({ path }) => ({ path, external: true }));
      build.onResolve({ filter: anyOf(USED_LATE) }, (use) => {
        const source = sourceOf(use);
        const path = isBuiltin(source) ? source : relative('.', source);
        return { path: `${path}?stand-in`, namespace: 'stand-in', pluginData: source };
      });
      build.onLoad({ filter: /./, namespace: 'stand-in' }, ({ pluginData }) => ({ contents: standInFor(pluginData) }));
    },
  };
}
