// A client that costs far less than any of the servers, so that it is they that are measured.
import { once } from 'node:events';
import { connect } from 'node:tls';
import { cpuSeconds } from './accounting.js';
import { quantile } from './report.js';

const CONNECTIONS = 16;

/** One kept-alive HTTP/1.1 connection, with one call at a time. */
export class Connection {
  #socket;
  #received = '';
  #waiting;

  static async open(port, ca) {
    const socket = connect({ host: '127.0.0.1', port, ca }).setNoDelay();
    await once(socket, 'secureConnect');
    return new Connection(socket);
  }

  constructor(socket) {
    this.#socket = socket;
    socket.on('data', (chunk) => this.#receive(chunk.latin1Slice()));
    socket.on('error', (error) => this.#waiting?.reject(error));
    socket.on('close', () => this.#waiting?.reject(new Error('the server closed the connection')));
  }

  /** Resolves with the body of a 200, and fails on any other answer. */
  send(request) {
    return new Promise((resolve, reject) => {
      this.#waiting = { resolve, reject };
      this.#socket.write(request);
    });
  }

  #receive(text) {
    const answer = (this.#received += text);
    const bodyStart = answer.indexOf('\r\n\r\n') + 4;
    if (bodyStart < 4) return;
    const length = Number(/^content-length: (\d+)/im.exec(answer.slice(0, bodyStart))?.[1]);
    if (answer.length < bodyStart + length) return;
    this.#received = '';
    if (answer.startsWith('HTTP/1.1 200') && length >= 0) this.#waiting.resolve(answer.slice(bodyStart));
    else this.#waiting.reject(new Error(`unexpected answer: ${answer.slice(0, 2000)}`));
  }

  close() {
    this.#socket.destroy();
  }
}

export function post(path, body, token) {
  const headers = [
    `POST ${path} HTTP/1.1`,
    'Host: localhost',
    'Content-Type: application/json',
    `Content-Length: ${Buffer.byteLength(body)}`,
    ...(token ? [`Authorization: Bearer ${token}`] : []),
  ];
  return Buffer.from(`${headers.join('\r\n')}\r\n\r\n${body}`);
}

export async function callOnce({ port, ca }, request) {
  const connection = await Connection.open(port, ca);
  return connection
    .send(request)
    .then(JSON.parse)
    .finally(() => connection.close());
}

/** Keeps every connection busy with `requests` in turn, or with `nextRequest()`. Each answer must contain `expected`. */
export async function applyLoad(load, seconds) {
  const { pid, port, ca, requests, nextRequest, expected, connections = CONNECTIONS } = load;
  const pool = await Promise.all(Array.from({ length: connections }, () => Connection.open(port, ca)));
  const latencies = [];
  let sent = 0;
  const [cpuBefore, began] = [cpuSeconds(pid), performance.now()];
  const keepBusy = async (connection) => {
    for (let now = began; now < began + seconds * 1000; now = performance.now()) {
      const request = nextRequest?.() ?? requests[sent % requests.length];
      sent++;
      const answer = await connection.send(request);
      latencies.push(performance.now() - now);
      if (!answer.includes(expected)) throw new Error(`an answer lacks ${expected}: ${answer.slice(0, 2000)}`);
    }
  };
  await Promise.all(pool.map(keepBusy));
  const result = {
    cpuMicroseconds: ((cpuSeconds(pid) - cpuBefore) * 1e6) / sent,
    perSecond: (sent * 1000) / (performance.now() - began),
    p99: quantile(latencies, 0.99),
  };
  for (const connection of pool) connection.close();
  return result;
}

/** By calls as well as by time, since a slower server has had fewer of them to optimise its code by. */
async function warm(load, { seconds, calls }) {
  for (let [spent, made] = [0, 0]; spent < seconds || made < calls; spent++) {
    made += (await applyLoad(load, 1)).perSecond;
  }
}

/** Warms each load up, then runs them in turn. Returns, for each, every measure as a list with one value a round. */
export async function interleave(loads, { warmUp, rounds, seconds }) {
  for (const load of loads) await warm(load, warmUp);
  const results = loads.map(() => ({ cpuMicroseconds: [], perSecond: [], p99: [] }));
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < loads.length; turn++) {
      // Each round begins with another, so that none always follows the same one.
      const index = (round + turn) % loads.length;
      const measured = await applyLoad(loads[index], seconds);
      for (const [measure, value] of Object.entries(measured)) results[index][measure].push(value);
    }
  }
  return results;
}
