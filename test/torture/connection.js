// A bare RESP client. The runner opens thousands of connections, each from an address of its choice.
import { connect } from 'node:net';
import { connect as connectTls } from 'node:tls';

/** An error reply, which is returned and not thrown. */
export class Refusal extends Error {}

/** Returns `[value, end]`, or `undefined` while the reply is incomplete. */
function parse(text, start) {
  const lineEnd = text.indexOf('\r\n', start);
  if (lineEnd < 0) return undefined;
  const [type, line, next] = [text[start], text.slice(start + 1, lineEnd), lineEnd + 2];
  if (type === '+') return [line, next];
  if (type === '-') return [new Refusal(line), next];
  const number = Number(line);
  if (type === ':') return [number, next];
  if (number < 0) return [null, next];
  if (type === '$')
    return text.length < next + number + 2 ? undefined : [text.slice(next, next + number), next + number + 2];
  const items = [];
  let end = next;
  while (items.length < number) {
    const item = parse(text, end);
    if (item === undefined) return undefined;
    items.push(item[0]);
    end = item[1];
  }
  return [items, end];
}

const encode = (words) =>
  `*${words.length}\r\n${words.map((word) => `$${String(word).length}\r\n${word}\r\n`).join('')}`;

export class Connection {
  #socket;
  #text = '';
  #waiting = [];

  /** `address` is that of `net.connect`. A reply that takes more than `timeoutMs` closes the connection. */
  constructor(address, { logins = [], tls, timeoutMs = 2000 } = {}) {
    this.timeoutMs = timeoutMs;
    this.#socket = tls ? connectTls({ ...address, ...tls, checkServerIdentity: () => undefined }) : connect(address);
    this.#socket.setNoDelay().setEncoding('latin1');
    let reason = new Error('the connection was closed');
    this.#socket.on('error', (error) => (reason = error));
    this.#socket.on('close', () => this.#waiting.splice(0).forEach(({ reject }) => reject(reason)));
    this.#socket.on('data', (chunk) => this.#receive(chunk));
    // If all fail, so does the next command.
    for (const login of logins) this.send(['AUTH', ...login]).catch(() => {});
  }

  get serialNumber() {
    return this.#socket.getPeerCertificate?.().serialNumber;
  }

  get isOpen() {
    return !this.#socket.destroyed;
  }

  #receive(chunk) {
    this.#text += chunk;
    for (let reply = parse(this.#text, 0); reply; reply = parse(this.#text, 0)) {
      this.#text = this.#text.slice(reply[1]);
      this.#waiting.shift()?.resolve(reply[0]);
    }
  }

  /** Sends the commands together, and returns their replies. */
  async send(...commands) {
    if (!this.isOpen) throw new Error('the connection was closed');
    const replies = commands.map(() => new Promise((resolve, reject) => this.#waiting.push({ resolve, reject })));
    this.#socket.write(commands.map(encode).join(''), 'latin1');
    const timer = setTimeout(() => this.#socket.destroy(new Error('no reply in time')), this.timeoutMs);
    try {
      return await Promise.all(replies);
    } finally {
      clearTimeout(timer);
    }
  }

  /** One command, whose error reply is thrown. */
  async call(...command) {
    const [reply] = await this.send(command);
    if (reply instanceof Refusal) throw reply;
    return reply;
  }

  close() {
    this.#socket.destroy();
  }
}
