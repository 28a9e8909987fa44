import { requireSharedStore } from '../runtime/backends/fleet/placement.ts';
import { locateConfig } from '../runtime/config/index.ts';
import { type Config, type DiscoveryOptions, discoverConfig } from '../runtime/index.ts';
import type { Flags } from './flags.ts';
import type { Report } from './report.ts';

export const SANDBOX_OFF = 'The sandbox is off: commands run with all your rights.';

export const discoveryFor = ({ config, trust, offline, cwd = process.cwd(), ...flags }: Flags): DiscoveryOptions => ({
  cwd,
  env: process.env,
  file: config,
  trust,
  offline,
  adoptSetups: true,
  flags: { allowHost: flags.allowHost, addDir: flags.addDir, allow: flags.allow, deny: flags.deny },
});

export function configPaths(flags: Flags): ReturnType<typeof locateConfig> & { active: string } {
  const paths = locateConfig(discoveryFor(flags));
  return { ...paths, active: paths.project ?? paths.own };
}

/** What the user has set up and is not in force. */
export function untrustedWarnings({ untrusted, warnings = [] }: Config): string[] {
  const waiting = untrusted.map(
    ({ path, wishes }) =>
      `${path} is not trusted, so it may not ${wishes.join('; ')}. Start a new \`a3s code\` to review it, or pass --trust.`,
  );
  return [...waiting, ...warnings];
}

/** Whether a headless command's work goes to a fleet. */
export function usesFleet(config: Config, { local }: Flags): boolean {
  if (local || !config.settings.fleet) return false;
  requireSharedStore(config);
  return true;
}

/** For commands that cannot ask about trust. */
export async function loadConfig(flags: Flags, report: Report): Promise<Config> {
  const config = await discoverConfig(discoveryFor(flags));
  for (const warning of untrustedWarnings(config)) report.warn(warning);
  return config;
}
