import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ifExists } from '../../runtime/base/errors.ts';
import type { Environment } from '../../runtime/base/home.ts';
import { PLATFORM, type Platform } from '../../runtime/base/platform.ts';
import { killTree, ownGroup } from '../../runtime/base/process/kill-tree.ts';
import { findProgram, trustedPath } from '../../runtime/base/process/programs.ts';
import type { Host, Work } from '../domain.ts';
import { officeError, unsupported } from './core/errors.ts';

const TIME_LIMIT_MS = 120_000;
const MAC_APP = '/Applications/LibreOffice.app/Contents/MacOS/soffice';
const READABLE = /^(doc[xm]?|dotx?|rtf|od[tsp]|fod[tsp]|xls[xmb]?|xltx?|ppt[xm]?|potx|pps)$/;
/** LibreOffice goes by content, and would fetch the style sheets of a web page that is named like a document. */
const SIGNATURES = /^(PK|\xd0\xcf.\xe0|\{\\rtf|(\xef\xbb\xbf)?<\?xml[^>]*>\s*<office:document\s)/;
const INSTALLS: Partial<Record<Platform, string>> = {
  darwin: 'Install LibreOffice: brew install --cask libreoffice',
  win32: 'Install LibreOffice: winget install TheDocumentFoundation.LibreOffice',
};
export const HOW_TO_GET =
  INSTALLS[PLATFORM] ??
  'Install LibreOffice, such as with: sudo apt-get install libreoffice-writer libreoffice-calc libreoffice-impress';

/** No macros, and nothing that a document links to is loaded. */
const SETTINGS = [
  ['Common/Security/Scripting', 'DisableMacrosExecution', true],
  ['Common/Security/Scripting', 'MacroSecurityLevel', 3],
  ['Common/Security/Scripting', 'DisableActiveContent', true],
  ['Common/Security/Scripting', 'BlockUntrustedRefererLinks', true],
  ['Calc/Content/Update', 'Link', 1],
  ['Writer/Content/Update', 'Link', 2],
].map(
  ([path, name, value]) =>
    `<item oor:path="/org.openoffice.Office.${path}"><prop oor:name="${name}"><value>${value}</value></prop></item>`,
);

/** On Windows, soffice.com is the one that prints and waits. */
export const libreOfficeNames = ({ PROGRAMFILES }: Environment, platform = PLATFORM): string[] =>
  platform === 'win32'
    ? ['soffice.com', `${PROGRAMFILES}\\LibreOffice\\program\\soffice.com`]
    : ['soffice', 'libreoffice', MAC_APP];

/** A program in the workspace is never taken for LibreOffice. */
export const findLibreOffice = ({ env }: Host): string | undefined =>
  libreOfficeNames(env)
    .map((name) => findProgram(name, env, [process.cwd()]))
    .find(Boolean);

export function requireLibreOffice(host: Host): string {
  const program = findLibreOffice(host);
  if (!program)
    throw officeError(
      'compat_missing',
      'Old formats and PDF export need LibreOffice, which is not installed.',
      HOW_TO_GET,
    );
  return program;
}

/** Runs in a folder made for this run, with a new profile: the user's own LibreOffice and settings play no part. */
async function inProfile<T>(
  host: Host,
  { signal, progress }: Work,
  use: (run: (...args: string[]) => Promise<string>, folder: string) => Promise<T>,
): Promise<T> {
  const program = requireLibreOffice(host);
  mkdirSync(host.dataDir, { recursive: true });
  const folder = mkdtempSync(join(host.dataDir, 'run-'));
  const profile = join(folder, 'profile');
  // Where fontconfig finds the fonts that the user installed.
  const fonts = host.env.XDG_DATA_HOME || join(homedir(), '.local/share');

  async function run(...args: string[]): Promise<string> {
    signal.throwIfAborted();
    const child = spawn(
      program,
      [`-env:UserInstallation=${pathToFileURL(profile)}`, '--headless', '--norestore', ...args],
      {
        cwd: folder,
        env: {
          PATH: trustedPath(host.env, [process.cwd()]),
          HOME: folder,
          XDG_DATA_HOME: fonts,
          TMPDIR: folder,
          LANG: 'C.UTF-8',
        },
        stdio: ['ignore', 'pipe', 'pipe'],
        ...ownGroup(),
      },
    );
    let said = '';
    for (const stream of [child.stdout, child.stderr])
      stream.on('data', (chunk) => (said = (said + chunk).slice(-500)));
    // `soffice` is a script that starts the real program, so the whole group is ended.
    const stop = () => killTree(child);
    const limit = setTimeout(stop, TIME_LIMIT_MS);
    const pulse = setInterval(progress, 5000, 'LibreOffice is converting…');
    signal.addEventListener('abort', stop);
    process.once('exit', stop);
    try {
      const [code] = await once(child, 'close');
      signal.throwIfAborted();
      if (code !== 0) throw failed(code === null ? 'it crashed, or took over two minutes' : said);
      return said;
    } finally {
      clearTimeout(limit);
      clearInterval(pulse);
      signal.removeEventListener('abort', stop);
      process.off('exit', stop);
    }
  }

  try {
    mkdirSync(join(profile, 'user'), { recursive: true });
    const settings = `<oor:items xmlns:oor="http://openoffice.org/2001/registry">${SETTINGS.join('')}</oor:items>`;
    writeFileSync(join(profile, 'user', 'registrymodifications.xcu'), settings);
    return await use(run, folder);
  } finally {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

const failed = (reason: string) =>
  officeError(
    'conversion_failed',
    `LibreOffice failed: ${reason.replace(/^Warning: failed to (launch javaldx|read path from javaldx).*$/gm, '').trim() || 'it gave no reason'}.`,
    'The file may be damaged, have a password or be of another kind, or LibreOffice may lack Writer, Calc or Impress.',
  );

export const libreOfficeVersion = (host: Host, work: Work): Promise<string> =>
  inProfile(host, work, async (run) => /\d+(\.\d+)+/.exec(await run('--version'))?.[0] ?? 'unknown');

/** LibreOffice sees only a copy, so it can neither lock nor change the original. */
export function convert(host: Host, work: Work, bytes: Buffer, from: string, to: string): Promise<Buffer> {
  if (!READABLE.test(from))
    throw unsupported(`a3s does not convert .${from} files.`, 'It takes Office, OpenDocument and RTF files.');
  if (!SIGNATURES.test(bytes.toString('latin1', 0, 512)))
    throw unsupported(
      `The content is not that of a .${from} file.`,
      'It may be damaged, or be a web page or text under that name.',
    );
  return inProfile(host, work, async (run, folder) => {
    writeFileSync(join(folder, `document.${from}`), bytes);
    const said = await run('--convert-to', to, '--outdir', 'out', `document.${from}`);
    const result = ifExists(() => readFileSync(join(folder, 'out', `document.${to}`)));
    if (!result) throw failed(said);
    return result;
  });
}
