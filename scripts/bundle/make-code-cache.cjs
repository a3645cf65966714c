// Copied into the bundle. Makes the code cache for the Node.js that runs it, by doing what first calls do.
const { execFileSync } = require('node:child_process');
const { join } = require('node:path');
const { load, saveCache } = require('./loader.cjs');

const SAMPLES = join(__dirname, 'samples.yaml');

function runCommand(...args) {
  process.argv.splice(2, Infinity, ...args);
  load('entries/cli.cjs');
}

async function callHandler() {
  const { operators } = load('entries/index.cjs');
  const handler = load('entries/server.cjs').createHandler({ operators });
  for (const object of require('./samples.json')) {
    const [group, version] = object.apiVersion.split('/');
    const request = { uid: 'sample', kind: { group, version, kind: object.kind }, operation: 'CREATE', object };
    const body = JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });
    const answer = await handler(new Request('http://localhost/mutate', { method: 'POST', body }));
    if (!answer.ok) throw new Error(`the review of a sample failed: ${await answer.text()}`);
  }
}

/** Each has a process of its own, and adds to the cache that the one before it left. */
const RUNS = {
  check: () => runCommand('check', SAMPLES),
  serve() {
    // It waits for signals once it listens.
    process.on('newListener', (name) => name === 'SIGINT' && setImmediate(() => process.emit('SIGINT')));
    runCommand('serve', '--dev', '--plain-http', '--port=0');
  },
  handler: callHandler,
};

const [name] = process.argv.slice(2);
if (name === undefined) {
  // With none of the caller's V8 flags, settings or cluster.
  const kept = Object.entries(process.env).filter(([key]) => !/^(?:NODE|KEELHOOK|KUBERNETES)_/.test(key));
  const options = { cwd: __dirname, env: Object.fromEntries(kept), encoding: 'utf8', stdio: 'pipe' };
  for (const run of Object.keys(RUNS)) execFileSync(process.execPath, [__filename, run], options);
} else {
  process.once('beforeExit', saveCache);
  RUNS[name]();
}
