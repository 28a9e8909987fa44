import { type Config, type DiscoveryOptions, discoverConfig } from '../runtime/index.ts';
import type { Flags } from './flags.ts';
import type { Report } from './report.ts';

export const discoveryFor = ({ config, trust }: Flags): DiscoveryOptions => ({
  cwd: process.cwd(),
  env: process.env,
  file: config,
  trust,
});

export function untrustedWarning({ untrusted }: Config): string | undefined {
  return (
    untrusted &&
    `${untrusted.path} is not trusted, so only its limits and its deny and ask rules apply. Review it in \`a3s code\`, or pass --trust.`
  );
}

/** For commands that cannot ask about trust. */
export async function loadConfig(flags: Flags, report: Report): Promise<Config> {
  const config = await discoverConfig(discoveryFor(flags));
  const warning = untrustedWarning(config);
  if (warning) report.warn(warning);
  return config;
}
