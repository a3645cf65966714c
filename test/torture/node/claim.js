// The volume of a PersistentVolumeClaim: a tmpfs, so that it can be filled.
import { mkdirSync, readdirSync, readFileSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

const SIZE = '1g';

export class Claim {
  /** The pod that has it mounted. It is ReadWriteOnce. */
  user;
  /** While above 0, no container starts on it. */
  locks = 0;
  #fills = 0;
  #copies = 0;
  /** While above 0, it is being resized or written to by the runner. */
  #changes = 0;

  constructor(shell, path) {
    Object.assign(this, { shell, path, filler: join(path, 'filler') });
    mkdirSync(path, { recursive: true });
    this.mounted = shell.must(`mount -t tmpfs -o size=${SIZE},mode=777 tmpfs ${path}`);
  }

  get isFull() {
    return statfsSync(this.path).bavail === 0;
  }

  get isBeingFilled() {
    return this.#fills > 0;
  }

  async #change(script) {
    this.#changes++;
    await this.shell.must(script);
    this.#changes--;
  }

  /** Shrinks it to what it holds, which is quicker than writing a gigabyte. */
  async fill() {
    this.wasFilled = true;
    if (this.#fills++ > 0) return;
    writeFileSync(this.filler, Buffer.alloc(2 ** 20));
    const { blocks, bfree, bsize } = statfsSync(this.path);
    await this.#change(`mount -o remount,size=${(blocks - bfree) * bsize + 2 ** 21} ${this.path}`);
    this.topUp();
  }

  /** Takes whatever room the server has freed. */
  topUp() {
    if (!this.isBeingFilled || this.#changes > 0) return;
    const { bavail, bsize } = statfsSync(this.path);
    try {
      writeFileSync(this.filler, Buffer.alloc(Math.min(bavail * bsize, 2 ** 22)), { flag: 'a' });
    } catch (error) {
      if (error.code !== 'ENOSPC') throw error;
    }
  }

  async free() {
    if (--this.#fills > 0) return;
    await this.shell.must(`mount -o remount,size=${SIZE} ${this.path}`);
    rmSync(this.filler, { force: true });
  }

  /** Returns the path of a copy. Files that vanish meanwhile are left out, as in any backup of a live volume. */
  async copy() {
    const copy = `${this.path}.copy${this.#copies++}`;
    await this.shell.run(`cp -a ${this.path} ${copy}; rm -f ${copy}/filler`);
    return copy;
  }

  /** Empties it, and puts back `copy` if there is one. */
  async replace(copy) {
    for (const name of readdirSync(this.path)) rmSync(join(this.path, name), { recursive: true });
    if (copy) await this.#change(`cp -a ${copy}/. ${this.path}`);
  }

  removeData() {
    for (const name of readdirSync(this.path).filter((file) => /^appendonlydir$|\.rdb$/.test(file)))
      rmSync(join(this.path, name), { recursive: true });
  }

  /** The bytes of its finished snapshots and append-only logs. */
  contents() {
    for (;;) {
      try {
        return readdirSync(this.path, { recursive: true })
          .filter((file) => /\.(?:rdb|aof)$/.test(file) && !basename(file).startsWith('temp-'))
          .map((file) => readFileSync(join(this.path, file), 'latin1'))
          .join('\n');
      } catch (error) {
        // The server has replaced a file since it was listed.
        if (error.code !== 'ENOENT') throw error;
      }
    }
  }

  async destroy() {
    await this.mounted;
    await this.shell.must(`umount --lazy ${this.path}`);
  }
}
