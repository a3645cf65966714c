// Each pod has a network namespace, routed through the sandbox's own, where nftables drops the links that are cut.
import { quote } from './shell.js';

/** Each has its own source address, so that it can be cut off alone. The checker never is. */
export const ADDRESSES = { keelhook: '10.0.0.1', clients: '10.0.0.2', dns: '10.0.0.3', checker: '10.0.0.4' };

const GATEWAY = ADDRESSES.keelhook;
const chain = (hook) => `chain ${hook} { type filter hook ${hook} priority 0; ip saddr . ip daddr @cut drop; }`;
const RULES = `table ip torture {
  set cut { type ipv4_addr . ipv4_addr; }
  ${['input', 'forward', 'output'].map(chain).join('\n')}
}`;
const piped = (lines, command) => `printf '%s\\n' ${lines.map(quote).join(' ')} | ${command}`;

export class Network {
  /** The pod that has each IP now. */
  owners = new Map();
  #count = 0;
  #cuts = new Map();
  #applied = '';
  #queue = Promise.resolve();

  constructor(shell) {
    this.shell = shell;
  }

  async start() {
    const commands = [
      'link set lo up',
      ...Object.values(ADDRESSES).map((address) => `address add ${address}/32 dev lo`),
      // Packets for an IP that no pod has vanish, so that a caller waits as it would in a cluster.
      'link add name void type veth peer name void-end',
      'link set void arp off up',
      'link set void-end up',
      `route add 10.1.0.0/16 dev void src ${GATEWAY}`,
    ];
    await this.shell.must(piped(commands, 'ip -batch -'));
    await this.shell.must(`echo 1 >/proc/sys/net/ipv4/ip_forward; ${piped([RULES], 'nft -f -')}`);
  }

  /** Gives a pod a namespace, and a new IP unless one is named. Returns `{ ip, path, detach }`. */
  async attach(pod, wanted) {
    const number = this.#count++;
    const name = `pod${number}`;
    const ip = wanted ?? `10.1.${Math.floor(number / 250) % 250}.${(number % 250) + 1}`;
    const path = `/run/netns/${name}`;
    const outside = [
      `netns add ${name}`,
      `link add name ${name} type veth peer name eth0 netns ${name}`,
      `link set ${name} up`,
      `route add ${ip}/32 dev ${name} src ${GATEWAY}`,
    ];
    const inside = [
      'link set lo up',
      `address add ${ip}/32 dev eth0`,
      'link set eth0 up',
      `route add default via ${GATEWAY} dev eth0 onlink`,
    ];
    await this.shell.must(`${piped(outside, 'ip -batch -')}; ${piped(inside, `nsenter --net=${path} ip -batch -`)}`);
    this.owners.set(ip, pod);
    const detach = async () => {
      await this.shell.must(piped([`link delete ${name}`, `netns delete ${name}`], 'ip -batch -'));
      this.owners.delete(ip);
    };
    return { ip, path, detach };
  }

  /** Replaces the pairs of IPs that `owner` has cut, in both directions. */
  setCuts(owner, pairs) {
    if (pairs.length > 0) this.#cuts.set(owner, pairs);
    else this.#cuts.delete(owner);
    this.#queue = this.#queue.then(() => this.#apply());
    return this.#queue;
  }

  async #apply() {
    const pairs = [...this.#cuts.values()].flat().flatMap(([a, b]) => [`${a} . ${b}`, `${b} . ${a}`]);
    const elements = [...new Set(pairs)].join(', ');
    if (elements === this.#applied) return;
    const additions = elements === '' ? [] : [`add element ip torture cut { ${elements} }`];
    await this.shell.must(piped(['flush set ip torture cut', ...additions], 'nft -f -'));
    this.#applied = elements;
  }
}
