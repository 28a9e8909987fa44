import { mkdirSync } from 'node:fs';
import { logSwallowed } from '../base/logger.ts';
import { findProgram } from '../base/process/programs.ts';
import type { Config } from '../config/load.ts';
import { type Launch, Launcher, type LauncherOptions } from './launcher/launcher.ts';
import { bubblewrapArguments, type SandboxOptions } from './mounts/bubblewrap.ts';
import type { MountPlan } from './mounts/mount-plan.ts';
import { RESOLV_CONF } from './mounts/resolver.ts';
import { seatbeltArguments } from './mounts/seatbelt.ts';
import type { NetworkAccess } from './network/access.ts';
import { Bridge } from './network/bridge.ts';
import { NetworkNamespace } from './network/namespace.ts';
import type { NetworkUse, SandboxNetwork } from './network/network.ts';
import { isOffline } from './network/offline.ts';
import { NETWORK_DEFAULTS } from './network/variables.ts';
import { sandboxProgram } from './program.ts';
import { bubblewrapSuggestion, noSandbox } from './unavailable.ts';

export interface SandboxHost {
  config: Config;
  /** Without it no host can be reached. */
  network?: NetworkAccess;
  onPort(inside: number, outside: number): void;
}

export interface Sandbox {
  launcher: Launch;
  /** Settles once a command can count on the network being as configured. */
  prepare?(command: string, isAwaited: boolean): Promise<NetworkUse | undefined>;
  close(): Promise<void>;
}

/** Starts a launcher inside the system's sandbox, with the way out and the port bridge that go with it. */
export async function openSandbox(
  plan: MountPlan,
  options: SandboxOptions,
  base: LauncherOptions,
  { config, network: access, onPort, usesBackground }: SandboxHost & { usesBackground(): boolean },
): Promise<Sandbox> {
  const { env } = config;
  const { outputFolder, writable } = plan;
  const onLinux = process.platform === 'linux';
  const program = sandboxProgram(env, writable);
  if (!program)
    throw onLinux
      ? noSandbox(
          'The sandbox needs bubblewrap (bwrap).',
          'Install it, for example with `sudo apt install bubblewrap`.',
        )
      : noSandbox('sandbox-exec is missing.');
  mkdirSync(outputFolder, { recursive: true, mode: 0o700 });

  // bwrap itself runs outside, where these could have it load a library that the agent wrote.
  const variables = Object.entries({ ...NETWORK_DEFAULTS, ...base.env });
  const inside = variables.filter(([name]) => onLinux && /^(LD_|GCONV_PATH$)/.test(name));
  const launcher = new Launcher({
    ...base,
    command: [
      program,
      ...inside.flatMap((each) => ['--setenv', ...each]),
      ...(onLinux ? bubblewrapArguments : seatbeltArguments)(plan, options),
      ...base.command,
    ],
    env: Object.fromEntries(variables.filter((each) => !inside.includes(each))),
  });
  const isIsolated = options.canWrite && !options.network;
  const namespace = onLinux && isIsolated ? await openNamespace(launcher) : undefined;
  await launcher.ready.catch(({ message }: Error) => {
    namespace?.close();
    throw noSandbox(`The sandbox cannot start: ${message}`, onLinux ? bubblewrapSuggestion(message, program) : '');
  });

  let network: SandboxNetwork | undefined;
  const bridge =
    namespace &&
    new Bridge({
      pid: namespace.pid,
      channels: options.channels,
      ownListeners: () => network?.gateway?.listeners ?? [],
      launch: (command) => launcher.launch(command, () => {}, { service: true }),
      onPort,
      usesBackground,
    });
  if (access) access.env = base.env;
  if (access && bridge) access.sandboxPorts = () => [...bridge.servers.keys()];
  if (bridge) access?.bridges.add(bridge);
  return {
    launcher,
    async prepare(command, isAwaited) {
      if (!access || !isIsolated || (onLinux && !namespace) || isOffline(command)) return undefined;
      const { SandboxNetwork } = await import('./network/network.ts');
      const find = (name: string) => findProgram(name, { PATH: `${env.PATH}:/usr/bin:/usr/sbin:/sbin` }, writable);
      network ??= new SandboxNetwork({
        root: plan.root,
        config,
        access,
        linux: namespace && { namespace, nsenter: find('nsenter'), ip: find('ip') },
      });
      return network.begin(command, isAwaited);
    },
    close() {
      if (bridge) access?.bridges.delete(bridge);
      bridge?.close();
      network?.close();
      namespace?.close();
      return launcher.close();
    },
  };
}

async function openNamespace(launcher: Launcher): Promise<NetworkNamespace | undefined> {
  try {
    return new NetworkNamespace(await launcher.innerPid);
  } catch (error) {
    // bubblewrap has failed, and says why; or it is setuid, and its sandbox stays without a network.
    logSwallowed('open the network namespace', error);
    return undefined;
  } finally {
    launcher.sendData(RESOLV_CONF);
  }
}
