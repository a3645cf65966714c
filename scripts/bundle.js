// Makes bundle/ from dist/. With package.json beside it, it runs without node_modules.
import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build, transform } from 'esbuild';
import { parseAllDocuments } from 'yaml';
import { sharedCore } from './bundle/core.js';
import { licenceNotices } from './bundle/licences.js';
import { onDemand } from './bundle/on-demand.js';
import { importsByLoader, leanKubernetesClient, leanPromClient, namedExports } from './bundle/plugins.js';

process.chdir(join(import.meta.dirname, '..'));

const LIBRARIES = { index: 'index', server: 'server/index', testing: 'testing/index' };
/** The first admission calls and syncs of these go into the code cache. */
const SAMPLES = ['presto-autoscaled', 'pravega-v1beta1', 'redis-sentinel', 'hazelcast-minimal'];

const OUTPUT = {
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
  // Names stay, since a log line may hold a stack.
  minifySyntax: true,
  minifyWhitespace: true,
  lineLimit: 200,
  legalComments: 'eof',
};
const BUNDLE = {
  ...OUTPUT,
  absWorkingDir: process.cwd(),
  bundle: true,
  metafile: true,
  outdir: 'bundle',
  outExtension: { '.js': '.cjs' },
};

/** One build for the command and the library, so that both use the same copy of the kit. */
async function buildProgram(lateEntries) {
  const { outputFiles, metafile } = await build({
    ...BUNDLE,
    entryPoints: Object.entries({ cli: 'cli/main', ...LIBRARIES }).map(([name, source]) => ({
      in: `./dist/${source}.js`,
      out: `entries/${name}`,
    })),
    format: 'esm',
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    write: false,
    plugins: [sharedCore, namedExports, importsByLoader, onDemand(lateEntries), leanKubernetesClient, leanPromClient],
  });
  await Promise.all(outputFiles.map(writeAsCommonJs));
  return metafile;
}

/** esbuild splits only ES modules, and Node.js 20 takes a code cache only for scripts. */
async function writeAsCommonJs({ path, text }) {
  const { code } = await transform(text, {
    ...OUTPUT,
    format: 'cjs',
    banner: '"use strict";',
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__moduleUrl' },
  });
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, code);
}

/** The ES module that users import. */
function writeLibrary(name, { outputs }) {
  const entry = `entries/${name}.cjs`;
  const lines = [
    "import { createRequire } from 'node:module';",
    "const { load } = createRequire(import.meta.url)('./loader.cjs');",
    `export const { ${outputs[`bundle/${entry}`].exports.join(', ')} } = load('${entry}');`,
  ];
  writeFileSync(`bundle/${name}.mjs`, `${lines.join('\n')}\n`);
}

rmSync('bundle', { recursive: true, force: true });
const lateEntries = {};
const program = await buildProgram(lateEntries);
const { metafile: late } = await build({ ...BUNDLE, entryPoints: lateEntries, format: 'cjs' });
for (const name of Object.keys(LIBRARIES)) writeLibrary(name, program);
for (const name of ['loader.cjs', 'make-code-cache.cjs']) copyFileSync(`scripts/bundle/${name}`, `bundle/${name}`);
copyFileSync('scripts/bundle/main.cjs', 'bundle/main.js');
chmodSync('bundle/main.js', 0o755);
// So that the command does not wait for Node's loader of ES modules.
writeFileSync('bundle/package.json', '{ "type": "commonjs" }\n');
writeFileSync('bundle/THIRD-PARTY-LICENSES.txt', licenceNotices([program, late]));
const samples = SAMPLES.map((name) => readFileSync(`manifests/examples/${name}.yaml`, 'utf8')).join('---\n');
writeFileSync('bundle/samples.yaml', samples);
writeFileSync('bundle/samples.json', JSON.stringify(parseAllDocuments(samples)));
execFileSync(process.execPath, ['bundle/make-code-cache.cjs'], { stdio: 'inherit' });
