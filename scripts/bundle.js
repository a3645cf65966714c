// Makes bundle/ from dist/. With package.json beside it, it runs without node_modules.
import { chmodSync, copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { sharedCore } from './bundle/core.js';
import { licenceNotices } from './bundle/licences.js';
import { onDemand } from './bundle/on-demand.js';
import {
  leanKubernetesClient,
  namedExports,
  precompiledValidators,
  requiredBuiltins,
  virtualModules,
} from './bundle/plugins.js';
import { validatorSources } from './bundle/validators.js';

process.chdir(join(import.meta.dirname, '..'));

const COMMON = {
  absWorkingDir: process.cwd(),
  bundle: true,
  platform: 'node',
  target: 'node20',
  metafile: true,
  logLevel: 'warning',
  // Names stay, since a log line may hold a stack.
  minifySyntax: true,
  minifyWhitespace: true,
  lineLimit: 200,
  legalComments: 'eof',
};

/** One build for the command and the library, so that both use the same copy of the kit. */
function buildProgram(lateEntries) {
  return build({
    ...COMMON,
    entryPoints: ['cli/main', 'index', 'server/index', 'testing/index'].map((name) => ({
      in: `./dist/${name}.js`,
      out: name,
    })),
    outdir: 'bundle',
    format: 'esm',
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    // Bundled CommonJS still requires Node's own modules.
    banner: {
      js: "import{createRequire as __require_for}from'node:module';const require=__require_for(import.meta.url);",
    },
    plugins: [
      sharedCore,
      precompiledValidators,
      namedExports,
      onDemand(lateEntries),
      requiredBuiltins,
      leanKubernetesClient,
    ],
  });
}

/** What is loaded late but cannot be awaited, and so is CommonJS. */
async function buildRequired(lateEntries) {
  const validators = await validatorSources();
  return build({
    ...COMMON,
    entryPoints: {
      'on-demand/compiler': 'dist/kit/schema/compiler.js',
      ...lateEntries,
      ...Object.fromEntries([...validators.keys()].map((name) => [`validators/${name}`, name])),
    },
    outdir: 'bundle',
    format: 'cjs',
    outExtension: { '.js': '.cjs' },
    plugins: [virtualModules(validators)],
  });
}

rmSync('bundle', { recursive: true, force: true });
const lateEntries = {};
const builds = [await buildProgram(lateEntries), await buildRequired(lateEntries)];
copyFileSync('scripts/bundle/main.js', 'bundle/main.js');
chmodSync('bundle/main.js', 0o755);
writeFileSync('bundle/THIRD-PARTY-LICENSES.txt', licenceNotices(builds.map(({ metafile }) => metafile)));
