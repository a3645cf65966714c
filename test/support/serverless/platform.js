// A function platform on loopback: it ends TLS, starts the process for a call, and stops it when no call comes.
import { once } from 'node:events';
import { request } from 'node:http';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { eventually, freePorts, start } from '../processes.js';

export class Platform {
  /** `{ path, status }` of every call so far, from the moment that it arrives. */
  calls = [];
  /** Every process that was started. */
  processes = [];
  #instance;
  #underWay = 0;
  #timer;

  /** Calls must be under `prefix`, which the process does not see. Set `program` to `{ args, env }` before the first. */
  static async start({ tls, prefix = '', idleSeconds }) {
    const platform = Object.assign(new Platform(), { prefix, idleSeconds });
    platform.server = createServer(tls, (incoming, response) => void platform.#forward(incoming, response));
    await once(platform.server.listen(0, '127.0.0.1'), 'listening');
    platform.url = `https://127.0.0.1:${platform.server.address().port}${prefix}`;
    return platform;
  }

  get isAtZero() {
    return this.#instance === undefined && this.processes.every((child) => !child.isRunning());
  }

  async #forward(incoming, response) {
    const call = { path: incoming.url.split('?')[0] };
    this.calls.push(call);
    clearTimeout(this.#timer);
    this.#underWay++;
    response.once('close', () => {
      call.status = response.statusCode;
      if (--this.#underWay === 0) this.#timer = setTimeout(() => this.#scaleToZero(), this.idleSeconds * 1000);
    });
    if (!incoming.url.startsWith(`${this.prefix}/`)) return void response.writeHead(404).end();
    try {
      const { port } = await (this.#instance ??= this.#launch());
      const { method, headers, url } = incoming;
      const path = url.slice(this.prefix.length);
      const outgoing = request({ host: '127.0.0.1', port, method, path, headers, agent: false });
      const [answer] = await once(incoming.pipe(outgoing), 'response');
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    } catch (error) {
      response.writeHead(502).end(error.message);
    }
  }

  async #launch() {
    const [port] = await freePorts(1);
    const child = start(process.execPath, this.program.args, { env: { ...this.program.env, PORT: String(port) } });
    this.processes.push(child);
    await eventually('its port', () => !child.isRunning() || accepts(port), { every: 20 });
    if (!child.isRunning()) throw new Error(`the process did not start: ${child.stderr}`);
    return { port, child };
  }

  /** With no warning, so that work which was left for after an answer is lost. */
  async #scaleToZero() {
    const instance = this.#instance;
    this.#instance = undefined;
    (await instance?.catch(() => {}))?.child.signal('SIGKILL');
  }

  /** The line that the processes logged for each call. */
  logs() {
    const lines = this.processes.flatMap(({ stdout, stderr }) => `${stdout}${stderr}`.split('\n'));
    return lines.filter((line) => line.includes('"msg":"call"')).map((line) => JSON.parse(line));
  }

  async stop() {
    this.idleSeconds = 0;
    clearTimeout(this.#timer);
    this.server.close().closeAllConnections();
    await this.#scaleToZero();
  }
}

async function accepts(port) {
  const socket = connect(port, '127.0.0.1');
  await once(socket, 'connect');
  socket.destroy();
  return true;
}
