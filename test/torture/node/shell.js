// Forking Node.js costs milliseconds and blocks the event loop, so one small shell starts the short commands.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

export const quote = (word) => `'${String(word).replaceAll("'", `'\\''`)}'`;

export class Shell {
  #child = spawn('/bin/sh', ['-f'], {
    stdio: ['pipe', 'pipe', 'ignore'],
    env: { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' },
  });
  #waiting = new Map();
  #next = 0;

  constructor() {
    createInterface({ input: this.#child.stdout }).on('line', (line) => {
      const [id, code, ...words] = line.split(' ');
      this.#waiting.get(id)?.({ code: Number(code), output: words.join(' ') });
      this.#waiting.delete(id);
    });
  }

  /** Resolves with `{ code, output }`. Commands run concurrently. */
  run(script) {
    const id = String(this.#next++);
    const report = `code=$?; set -- $output; printf '%.2000s\\n' "${id} $code $*"`;
    // `jobs` makes the shell forget those that have ended.
    this.#child.stdin.write(`{ output=$(exec 2>&1; ${script}\n); ${report}; } &\njobs >/dev/null\n`);
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  async must(script) {
    const { code, output } = await this.run(`set -e; ${script}`);
    if (code !== 0) throw new Error(`${script} exited with ${code}: ${output}`);
  }
}
