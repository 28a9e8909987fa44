import { spawn } from 'node:child_process';
import type { Socket } from 'node:dgram';
import { once } from 'node:events';
import { closeSync, openSync, readlinkSync } from 'node:fs';
import type { Server } from 'node:net';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';

export interface Binding {
  address: string;
  port: number;
  udp?: boolean;
}

/** Runs in the helper, from its own source text, so it must refer to nothing outside itself. */
async function bindAndSend(load: NodeJS.Require, bindings: Binding[], ip: string): Promise<void> {
  for (const [index, { address, port, udp }] of bindings.entries()) {
    if (ip && !/^(127\.|::1$)/.test(address))
      load('child_process').spawnSync(ip, ['route', 'add', 'local', address, 'dev', 'lo']);
    await new Promise((done) => {
      const socket = udp ? load('dgram').createSocket('udp4') : load('net').createServer();
      socket.on('error', done).on('listening', () => process.send?.(index, socket, () => done(socket.close())));
      udp ? socket.bind(port, address) : socket.listen(port, address);
    });
  }
  process.disconnect();
}

/**
 * A sandbox's network namespace. A socket belongs to the namespace in which it was made, so a helper enters, binds,
 * hands the sockets to a3s and exits. It enters no other part of the sandbox, so no command can see or signal it.
 */
export class NetworkNamespace {
  readonly pid: number;
  readonly #descriptors: number[];
  #isClosed = false;

  /** Must be made before bubblewrap has set up: it then moves to a user namespace that has no rights over the network. */
  constructor(pid: number) {
    this.pid = pid;
    const hasOwnUsers = readlinkSync(`/proc/${pid}/ns/user`) !== readlinkSync('/proc/self/ns/user');
    this.#descriptors = ['net', ...(hasOwnUsers ? ['user'] : [])].map((kind) =>
      openSync(`/proc/${pid}/ns/${kind}`, 'r'),
    );
  }

  /** An address that is taken is passed over. `ip` is needed for addresses outside the loopback. */
  async bind(
    bindings: Binding[],
    { nsenter, ip = '' }: { nsenter?: string; ip?: string },
    onBound: (index: number, socket: Server | Socket) => void,
  ): Promise<void> {
    if (this.#isClosed) return;
    if (!nsenter) throw new Error('nsenter, of util-linux, is not installed');
    const entries = this.#descriptors.map((_, n) => `--${n ? 'user' : 'net'}=/proc/self/fd/${4 + n}`);
    const program = `(${bindAndSend})(require, ${JSON.stringify(bindings)}, ${JSON.stringify(ip)})`;
    const helper = spawn(nsenter, ['--preserve-credentials', ...entries, process.execPath, '-e', program], {
      cwd: '/',
      env: {},
      stdio: ['ignore', 'ignore', 'pipe', 'ipc', ...this.#descriptors],
    });
    helper.on('message', (index, socket) => onBound(Number(index), socket as Server | Socket));
    const [complaint, [status]] = await Promise.all([text(helper.stderr as Readable), once(helper, 'close')]);
    if (status !== 0) throw new Error(complaint.trim().split('\n')[0] || 'its helper was ended');
  }

  close(): void {
    this.#isClosed = true;
    for (const descriptor of this.#descriptors.splice(0)) closeSync(descriptor);
  }
}
