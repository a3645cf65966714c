import { createClient } from '@redis/client';
import { installDebianPackages } from '../programs.js';

/** Debian's server is this same file, and goes by the name that it is called by. Its package starts no service. */
export const SERVER_BINARY = '/usr/bin/redis-check-rdb';

export const installRedis = () => installDebianPackages({ 'redis-tools': SERVER_BINARY });

/** Runs `use(send)` on a new connection, which is cut when it has been idle for `idleMs`. */
export async function withRedis({ host, port = 6379, username, password, tls, connectMs = 500, idleMs = 3000 }, use) {
  const socket = {
    host,
    port,
    reconnectStrategy: false,
    connectTimeout: connectMs,
    socketTimeout: idleMs,
    ...(tls && { tls: true, ...tls }),
  };
  const client = createClient({
    RESP: 2,
    socket,
    username,
    password,
    disableClientInfo: true,
    maintNotifications: 'disabled',
  });
  client.on('error', () => {});
  try {
    await client.connect();
    return await use((...command) => client.sendCommand(command.map(String)));
  } finally {
    if (client.isOpen) client.destroy();
  }
}
