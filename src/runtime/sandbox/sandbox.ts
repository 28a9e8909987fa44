import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Config } from '../config/load.ts';
import { type Launch, Launcher, type LauncherOptions } from '../shell/launcher.ts';
import { findProgram } from '../shell/programs.ts';
import type { Bridge } from './bridge.ts';
import { bubblewrapArguments, bubblewrapRemedy, type SandboxOptions } from './bubblewrap.ts';
import type { Layout } from './layout.ts';
import { seatbeltArguments } from './seatbelt.ts';
import { noSandbox } from './unavailable.ts';

/** Any port would do: the sandbox has a loopback of its own. */
const PROXY_PORT = 23_128;
const LOCAL_NAMES = ['localhost', '127.0.0.1', '::1'];

export interface SandboxEvents {
  onRefused(host: string): void;
  onPort(inside: number, outside: number): void;
}

export interface Room {
  launcher: Launch;
  /** Settles once a command can count on the network being as configured. */
  prepare(): Promise<unknown>;
  close(): Promise<void>;
}

/** Starts a launcher inside the system's sandbox, with the proxy and the port bridge that go with it. */
export async function openSandbox(
  layout: Layout,
  options: SandboxOptions,
  base: LauncherOptions,
  { env, settings }: Config,
  events: SandboxEvents,
): Promise<Room> {
  const { outputFolder, writable } = layout;
  const onLinux = process.platform === 'linux';
  const program = findProgram(onLinux ? 'bwrap' : '/usr/bin/sandbox-exec', env, writable);
  if (!program)
    throw onLinux
      ? noSandbox(
          'The sandbox needs bubblewrap (bwrap).',
          'Install it, for example with `sudo apt install bubblewrap`.',
        )
      : noSandbox('sandbox-exec is missing.');
  mkdirSync(outputFolder, { recursive: true, mode: 0o700 });

  const isWalled = options.canWrite && !options.network;
  const hosts = (isWalled && settings.sandbox?.allowHosts) || [];
  const proxy =
    hosts.length > 0 ? (await import('./proxy.ts')).createHostProxy(hosts, env, events.onRefused) : undefined;
  const port = proxy && !onLinux ? await listenLocally(proxy) : PROXY_PORT;
  const launcher = new Launcher({
    ...base,
    command: [program, ...(onLinux ? bubblewrapArguments : seatbeltArguments)(layout, options), ...base.command],
    env: {
      ...base.env,
      ...(!options.network && proxyVariables(hosts, port)),
    },
  });
  await launcher.ready.catch(({ message }: Error) => {
    throw noSandbox(`The sandbox cannot start: ${message}`, onLinux ? bubblewrapRemedy(message) : '');
  });

  let bridge: Bridge | undefined;
  if (onLinux && isWalled) {
    const launch = (command: string) => launcher.launch(command, () => {}, { service: true });
    const { Bridge } = await import('./bridge.ts');
    bridge = new Bridge({
      pid: await launcher.innerPid,
      channels: options.channels,
      proxy: proxy && { server: proxy, port },
      launch,
      onPort: events.onPort,
    });
  }
  return {
    launcher,
    prepare: async () => proxy && bridge?.connect(),
    close() {
      bridge?.close();
      proxy?.close();
      return launcher.close();
    },
  };
}

async function listenLocally(proxy: Server): Promise<number> {
  await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
  return (proxy.address() as AddressInfo).port;
}

/** The user's own proxy cannot be reached from inside, so its variables are replaced even where there is none of ours. */
function proxyVariables(hosts: string[], port: number): Record<string, string> {
  const address = hosts.length > 0 ? `http://127.0.0.1:${port}` : '';
  const direct = LOCAL_NAMES.filter((name) => !hosts.some((host) => host.replace(/:\d+$/, '') === name)).join();
  const values = { http_proxy: address, https_proxy: address, all_proxy: '', no_proxy: direct };
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) => [
      [name, value],
      [name.toUpperCase(), value],
    ]),
  );
}
