// The real service as it is deployed: over TLS, with a token, and with a heap of 256 MiB.
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import root from 'tap';
import { toJson } from '#dist/kit/base/exact-json.js';
import { NODE_OPTIONS } from '#dist/manifests/deployment.js';
import { ANY_PORTS, keelhook, MAIN } from '../cli.js';
import { scratch } from '../paths.js';
import { eventually, start } from '../processes.js';

if (!existsSync('/proc/self/status') && !process.env.CI) {
  root.plan(0, "it reads the service's memory and sockets from /proc, which only Linux has");
  process.exit(0);
}

export const MIB = 2 ** 20;
export const TOKEN = 'token-of-the-test';

/** A socket's error also fails the request that is using it, if there is one. */
const ignore = () => {};

/** A directory with certificates for loopback, and a token. */
export async function credentials(t) {
  const cwd = scratch(t);
  await keelhook(['certs'], { cwd });
  writeFileSync(join(cwd, 'token'), TOKEN);
  const [ca, cert, key] = ['ca.crt', 'tls.crt', 'tls.key'].map((name) => readFileSync(join(cwd, 'certs', name)));
  return { cwd, ca, cert, key };
}

export async function cappedService(t, { cwd, ca }, { flags = [], reportsHeap = false } = {}) {
  const args = ['serve', ...ANY_PORTS, '--host=127.0.0.1', '--token-file=token', '--log-level=trace', ...flags];
  const reporting = reportsHeap ? ['--expose-gc', `--import=${import.meta.resolve('./report-heap.js')}`] : [];
  const server = start(process.execPath, [...NODE_OPTIONS.split(' '), ...reporting, MAIN, ...args], { cwd });
  // As in Go, an idle connection is given up before the server would close it.
  const agent = new Agent({ ca, keepAlive: true, timeout: 90_000 });
  t.teardown(() => {
    agent.destroy();
    server.signal('SIGKILL');
  });
  const listening = () => /^.*"listening".*\n/m.exec(server.stderr);
  await eventually('keelhook to listen', () => listening() ?? !server.isRunning(), { every: 20 });
  if (listening() === null) throw new Error(`keelhook did not start: ${server.stderr}`);
  const { ports } = JSON.parse(listening()[0]);
  const portOf = (path) => (/^\/(?:mutate|validate)/.test(path) ? ports.admission : ports.hooks);
  const proc = (name) => join('/proc', String(server.pid), name);
  const megabytes = (name) => new RegExp(`${name}:\\s+(\\d+)`).exec(readFileSync(proc('status'), 'utf8'))[1] / 1024;

  /** A body that is no string or buffer goes as JSON. With `chunked`, its length is not declared. */
  async function post(path, body, { chunked = false, headers } = {}) {
    const payload = typeof body === 'string' || Buffer.isBuffer(body) ? body : toJson(body);
    const all = { authorization: `Bearer ${TOKEN}`, ...(chunked && { 'transfer-encoding': 'chunked' }), ...headers };
    const outgoing = request({ host: '127.0.0.1', port: portOf(path), path, method: 'POST', agent, headers: all });
    outgoing.on('error', ignore).once('socket', (socket) => socket.off('error', ignore).on('error', ignore));
    // A refusal comes before the body has gone out. Left unfinished, that would be cut off in a later test.
    const [[response]] = await Promise.all([once(outgoing, 'response'), once(outgoing.end(payload), 'finish')]);
    const answer = await text(response);
    return { status: response.statusCode, text: answer, json: () => JSON.parse(answer) };
  }

  return Object.assign(server, {
    ports,
    portOf,
    post,
    hangUp: () => agent.destroy(),
    metrics: async () => (await fetch(`http://127.0.0.1:${ports.operations}/metrics`)).text(),
    async liveHeapMiB() {
      const from = server.stdout.length;
      server.signal('SIGUSR2');
      return (await eventually('the size of the heap', () => /heap (\d+)\n/.exec(server.stdout.slice(from))))[1] / MIB;
    },
    residentMiB: () => megabytes('VmRSS'),
    peakMiB: () => megabytes('VmHWM'),
    cpuSeconds() {
      const fields = readFileSync(proc('stat'), 'utf8').split(') ').at(-1).split(' ');
      return (Number(fields[11]) + Number(fields[12])) / 100;
    },
    sockets: () => readdirSync(proc('fd')).filter((fd) => linkOf(proc(`fd/${fd}`)).startsWith('socket:')).length,
  });
}

/** A descriptor may close between the listing and the reading. */
function linkOf(path) {
  try {
    return readlinkSync(path);
  } catch {
    return '';
  }
}
