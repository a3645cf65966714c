import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

// Dying of a signal would skip the exit handlers that stop our servers.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

/** tap instruments the Node processes that inherit its variables, which makes them slow and unlike a user's. */
function cleanEnvironment(extra) {
  const isOurs = (name) => /^(?:NODE_OPTIONS|_?TAP|KEELHOOK_|KUBECONFIG|KUBERNETES_|https?_proxy$)/i.test(name);
  return { ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !isOurs(name))), ...extra };
}

function launch(program, args, { env, ...options }) {
  // Through env(1), because tap also hooks spawn itself.
  return spawn('env', ['-u', 'NODE_OPTIONS', program, ...args], { ...options, env: cleanEnvironment(env) });
}

/** Runs a program to its end. Never throws for an exit code. */
export async function run(program, args, { input = '', ...options } = {}) {
  const child = launch(program, args, options);
  child.stdin.on('error', () => {}).end(input);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code, stdout, stderr };
}

/** As `run`, for a step that must succeed. Returns its standard output. */
export async function mustRun(program, args, options) {
  const { code, stdout, stderr } = await run(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} exited with ${code}: ${stderr || stdout}`);
  return stdout;
}

/** Starts a server, and keeps what it prints. It is killed at the latest when this process ends. */
export function start(program, args, options = {}) {
  const child = launch(program, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options });
  const kill = () => child.kill('SIGKILL');
  process.setMaxListeners(process.getMaxListeners() + 1).once('exit', kill);
  const server = {
    pid: child.pid,
    stdout: '',
    stderr: '',
    isRunning: () => child.exitCode === null && child.signalCode === null,
    exited: once(child, 'close').then(([code]) => code),
    signal: (name) => child.kill(name),
    async stop() {
      child.kill('SIGTERM');
      const timer = setTimeout(kill, 10_000);
      const code = await server.exited;
      clearTimeout(timer);
      return code;
    },
  };
  for (const stream of ['stdout', 'stderr'])
    child[stream].setEncoding('utf8').on('data', (chunk) => (server[stream] += chunk));
  return server;
}

/** Polls until `probe` returns something truthy, and returns that. */
export async function eventually(what, probe, { seconds = 60, every = 100 } = {}) {
  const deadline = performance.now() + seconds * 1000;
  let lastError;
  while (performance.now() < deadline) {
    try {
      const result = await probe();
      if (result) return result;
    } catch (error) {
      lastError = error;
    }
    await sleep(every);
  }
  throw new Error(`gave up after ${seconds} s waiting for ${what}${lastError ? `: ${lastError.message}` : ''}`);
}

export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}
