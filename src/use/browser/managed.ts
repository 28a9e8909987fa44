import { join } from 'node:path';
import type { Host, Installer } from '../domain.ts';
import { installProvider } from '../install/provider.ts';
import { browserError } from './errors.ts';
import { MANAGED_PROGRAM, probeVersion } from './executable.ts';

const VERSION = '157.0.8103.50';
const SOURCE = 'https://storage.googleapis.com/chrome-for-testing-public';
const BUILDS: Record<string, { name: string; sha256: string }> = {
  'linux-x64': { name: 'linux64', sha256: '7bf0d41e424efd1d6281c4162993ab9dc5de92fac213c211614905a71c057d0f' },
  'linux-arm64': { name: 'linux-arm64', sha256: '55add1fa634756811fd644094ec226fc7e405be698fb07dbf0634bca689e293a' },
  'darwin-arm64': { name: 'mac-arm64', sha256: '082e3fe8fcfac75aec2ef0949d70e8d2254a99ea465450e287e6c06a3f1863ed' },
  'darwin-x64': { name: 'mac-x64', sha256: '886beb07d8237b8acc2b879843a3506b3a56284264b82c806c7d80546e24e0ad' },
};

/** Google's Chrome Headless Shell. With A3S_BROWSER_SHA256, the user vouches for an archive of their own. */
export function managedBrowser(host: Host): Installer {
  const platform = `${process.platform}-${process.arch}`;
  const build = BUILDS[platform];
  const own = host.env.A3S_BROWSER_SHA256?.trim().toLowerCase();
  const version = own ? `sha256-${own.slice(0, 12)}` : VERSION;
  const downloads = (build ? [build] : []).map(({ name, sha256 }) => ({
    url: `${SOURCE}/${VERSION}/${name}/chrome-headless-shell-${name}.zip`,
    sha256: own || sha256,
    to: 'browser',
    unpack: { strip: 1 },
  }));
  return {
    version,
    downloads,
    summary: `Chrome Headless Shell ${version}, about 130 MB, from ${host.env.A3S_USE_MIRROR ? 'A3S_USE_MIRROR' : SOURCE}`,
    async install(request) {
      if (!build)
        throw browserError(
          'runtime_missing',
          `No managed browser is pinned for ${platform}.`,
          'Install Chrome or Chromium.',
        );
      return installProvider(host, { version, downloads, finish: requireWorking }, request);
    },
  };
}

async function requireWorking(stage: string): Promise<void> {
  if (await probeVersion(join(stage, MANAGED_PROGRAM))) return;
  throw browserError(
    'launch_failed',
    'The downloaded browser does not run here, so it was not installed.',
    "It may lack system libraries. Install your package manager's Chromium, which brings them.",
  );
}
