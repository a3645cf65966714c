// A real S3 server, and the real rclone. Both are only ever given this server's address.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { eventually, freePorts, mustRun, run, start } from '../processes.js';
import { condaEnvironment, lacks } from '../programs.js';

export const s3Tools = condaEnvironment('s3-tools', ['rclone=1.73.3', 'minio-server=2025.01.20.14.49.07']);
export const installS3Tools = async () => (await lacks('curl')) || s3Tools.install();

export const S3_LOGIN = { AWS_ACCESS_KEY_ID: 'backups', AWS_SECRET_ACCESS_KEY: 'marker-of-the-s3-key' };

export class S3Server {
  /** `certificates` is a folder with public.crt and private.key, and `caFile` what signed them. */
  static async start(t, { host = '127.0.0.1', certificates, caFile } = {}) {
    const s3 = new S3Server();
    const [[port], home] = [await freePorts(1), mkdtempSync(join(tmpdir(), 'keelhook-s3-'))];
    t.teardown(async () => {
      await s3.stop();
      rmSync(home, { recursive: true, force: true });
    });
    mkdirSync(join(home, 'data'));
    const env = {
      ...{ MINIO_ROOT_USER: S3_LOGIN.AWS_ACCESS_KEY_ID, MINIO_ROOT_PASSWORD: S3_LOGIN.AWS_SECRET_ACCESS_KEY },
      ...{ HOME: home, MINIO_UPDATE: 'off', MINIO_BROWSER: 'off', MINIO_CALLHOME_ENABLE: 'off' },
    };
    const flags = [`--address=${host}:${port}`, `--certs-dir=${certificates ?? join(home, 'none')}`];
    s3.server = start(s3Tools.bin('minio'), ['server', ...flags, join(home, 'data')], { env });
    Object.assign(s3, { endpoint: `${certificates ? 'https' : 'http'}://${host}:${port}`, caFile });
    await eventually('the S3 server', () => s3.createBucket('dumps').then(() => true));
    return s3;
  }

  async stop() {
    this.server?.signal('SIGKILL');
    await this.server?.exited;
  }

  /** The block `s3` of a spec. */
  spec(fields) {
    return { bucket: 'dumps', prefix: 'redis', endpoint: this.endpoint, credentialsSecret: 's3-login', ...fields };
  }

  #curl(method, path, ...more) {
    return [
      ...['-sS', '--fail-with-body', '--noproxy', '*', '-X', method, ...(this.caFile ? ['--cacert', this.caFile] : [])],
      ...['--aws-sigv4', 'aws:amz:us-east-1:s3', '--user', Object.values(S3_LOGIN).join(':')],
      ...[...more, `${this.endpoint}/${path}`],
    ];
  }

  #request(method, path, ...more) {
    return mustRun('curl', this.#curl(method, path, '-H', 'x-amz-content-sha256: UNSIGNED-PAYLOAD', ...more));
  }

  createBucket(name) {
    return this.#request('PUT', name);
  }

  async keys(bucket = 'dumps') {
    return [...(await this.#request('GET', bucket)).matchAll(/<Key>(.*?)<\/Key>/g)].map(([, key]) => key);
  }

  download(key, file) {
    return this.#request('GET', `dumps/${key}`, '-o', file);
  }

  upload(key, file) {
    return this.#request('PUT', `dumps/${key}`, '-T', file);
  }

  /** The server's own limit on a bucket's bytes. 0 removes it. */
  async setQuota(bytes, bucket = 'dumps') {
    const input = JSON.stringify({ quota: bytes, size: bytes, quotatype: 'hard' });
    const [digest] = (await run('sha256sum', [], { input })).stdout.split(' ');
    const body = ['-H', `x-amz-content-sha256: ${digest}`, '--data-binary', input];
    await mustRun('curl', this.#curl('PUT', `minio/admin/v3/set-bucket-quota?bucket=${bucket}`, ...body));
  }
}
