import type { Adjustment, SandboxSetup } from './workarounds.ts';

/** Java reaches the loopback as ::ffff:127.0.0.1, which no Seatbelt rule can name. Gradle would not find its daemon. */
export function preferIpv4InJava({ platform, env }: SandboxSetup): Adjustment {
  if (platform !== 'darwin') return {};
  return { env: { JAVA_TOOL_OPTIONS: `-Djava.net.preferIPv4Stack=true ${env.JAVA_TOOL_OPTIONS ?? ''}`.trim() } };
}
