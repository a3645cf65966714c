import { isBuiltin } from 'node:module';
import { join } from 'node:path';

export const precompiledValidators = {
  name: 'precompiled-validators',
  setup(build) {
    build.onResolve({ filter: /^\.\/compiler\.js$/ }, ({ resolveDir }) =>
      resolveDir.endsWith(join('dist', 'kit', 'schema')) ? { path: join(resolveDir, 'precompiled.js') } : undefined,
    );
  },
};

/** Under `import()`, esbuild gives a CommonJS package only a default export. Node also gives it named ones. */
export const namedExports = {
  name: 'named-exports',
  setup(build) {
    build.onResolve({ filter: /^[@a-z][^:]*$/ }, ({ path, kind, importer }) =>
      kind === 'dynamic-import' && !isBuiltin(path) && !importer.includes('node_modules')
        ? { path, namespace: 'named' }
        : undefined,
    );
    build.onLoad({ filter: /./, namespace: 'named' }, async ({ path }) => {
      const names = Object.keys(await import(path)).filter((name) => /^\w+$/.test(name));
      return { contents: `export { ${names.join(', ')} } from '${path}';`, resolveDir: process.cwd() };
    });
  },
};

/** An `import` of one of Node's modules reads each of its exports, which for node:http loads a whole fetch library. */
export const requiredBuiltins = {
  name: 'required-builtins',
  setup(build) {
    build.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === 'import-statement' ? { path, namespace: 'builtin' } : undefined,
    );
    build.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = require('${path}');`,
    }));
  },
};

/** Its generated models and APIs only declare things, so those that nothing uses can be left out. */
export const leanKubernetesClient = {
  name: 'lean-kubernetes-client',
  setup(build) {
    build.onResolve({ filter: /^\..*\.js$/ }, ({ path, resolveDir }) => {
      const file = join(resolveDir, path);
      return file.includes(join('@kubernetes', 'client-node', 'dist', 'gen'))
        ? { path: file, sideEffects: false }
        : undefined;
    });
  },
};

/** Serves entry points from a map of names to source text. */
export function virtualModules(sources) {
  return {
    name: 'virtual-modules',
    setup(build) {
      build.onResolve({ filter: /^\w+$/ }, ({ path }) =>
        sources.has(path) ? { path, namespace: 'virtual' } : undefined,
      );
      build.onLoad({ filter: /./, namespace: 'virtual' }, ({ path }) => ({
        contents: sources.get(path),
        resolveDir: process.cwd(),
      }));
    },
  };
}
