// Copied into the bundle. Loads its files as `require` would, but with V8's code cache, so that nothing is compiled.
const { existsSync, mkdirSync, readFileSync, writeFileSync } = require('node:fs');
const { dirname, join, relative } = require('node:path');
const { pathToFileURL } = require('node:url');
const { Script } = require('node:vm');

/** V8 also refuses a cache that was made with other flags. The file is then compiled as usual. */
const CACHE = join(__dirname, 'code-cache', `${process.version}-${process.arch}`);
const PARAMETERS = 'module, exports, require, __moduleUrl, __importModule';

const loaded = new Map();

const cacheOf = (file) => join(CACHE, `${relative(__dirname, file)}.bin`);

function load(file) {
  if (loaded.has(file)) return loaded.get(file).module.exports;
  const cachedData = existsSync(cacheOf(file)) ? readFileSync(cacheOf(file)) : undefined;
  const source = `(function (${PARAMETERS}) {${readFileSync(file, 'utf8')}\n})`;
  const script = new Script(source, { filename: file, cachedData });
  const module = { exports: {} };
  const requireFrom = (name) => (name.startsWith('.') ? load(join(dirname(file), name)) : require(name));
  script.runInThisContext()(module, module.exports, requireFrom, pathToFileURL(file).href, (url) => import(url));
  loaded.set(file, { module, script });
  return module.exports;
}

exports.load = (name) => load(join(__dirname, name));

/** For diagnosis: each file that was loaded, and whether its code came from the cache. */
exports.cacheUse = () =>
  Object.fromEntries([...loaded].map(([file, { script }]) => [file, script.cachedDataRejected === false]));

/** Saves the functions that have run so far. The others are compiled when they are first called. */
exports.saveCache = () => {
  for (const [file, { script }] of loaded) {
    mkdirSync(dirname(cacheOf(file)), { recursive: true });
    writeFileSync(cacheOf(file), script.createCachedData());
  }
};
