import { execa } from 'execa';
import { findProgram } from '../../runtime/base/process/programs.ts';
import { A3sError, type Session } from '../../runtime/index.ts';

const TIMEOUT_MS = 5000;
/** Terminals drop a longer OSC 52 without a word. */
const MAX_OSC_BYTES = 74_000;

interface Tool {
  /** A variable that shows that its clipboard is there. */
  needs?: string;
  /** The system that always has it. */
  platform?: NodeJS.Platform;
  copy: string[];
  image?: string[];
  /** How it prints an image, if not as its bytes. */
  decode?(output: string): Buffer;
}

const powershell = (script: string): string[] => [
  'powershell.exe',
  '-NoProfile',
  '-NonInteractive',
  '-Command',
  script,
];

const TOOLS: Tool[] = [
  {
    platform: 'darwin',
    // In any other locale, pbcopy reads its input as MacRoman.
    copy: ['env', 'LC_ALL=en_US.UTF-8', 'pbcopy'],
    image: ['osascript', '-e', 'the clipboard as «class PNGf»'],
    decode: (output) => Buffer.from(/PNGf([\da-f]*)/i.exec(output)?.[1] ?? '', 'hex'),
  },
  { needs: 'WAYLAND_DISPLAY', copy: ['wl-copy'], image: ['wl-paste', '--type', 'image/png'] },
  {
    needs: 'DISPLAY',
    copy: ['xclip', '-selection', 'clipboard'],
    image: ['xclip', '-selection', 'clipboard', '-target', 'image/png', '-out'],
  },
  { needs: 'DISPLAY', copy: ['xsel', '--clipboard', '--input'] },
  {
    needs: 'WSL_DISTRO_NAME',
    platform: 'win32',
    copy: powershell(
      'Set-Clipboard -Value (New-Object IO.StreamReader([Console]::OpenStandardInput(), [Text.Encoding]::UTF8)).ReadToEnd()',
    ),
    image: powershell(
      '$s = New-Object IO.MemoryStream; (Get-Clipboard -Format Image).Save($s, [Drawing.Imaging.ImageFormat]::Png); [Convert]::ToBase64String($s.ToArray())',
    ),
    decode: (output) => Buffer.from(output, 'base64'),
  },
  { needs: 'TMUX', copy: ['tmux', 'load-buffer', '-w', '-'] },
];

export const clipboardTools = (env: Record<string, string>, system = process.platform): Tool[] =>
  TOOLS.filter(({ needs, platform }) => platform === system || (needs && env[needs]));

async function toolsFor(session: Session) {
  const env = await session.userEnvironment();
  const tools = clipboardTools(env);
  return {
    tools,
    options: {
      env,
      windowsHide: true,
      extendEnv: false,
      reject: false,
      timeout: TIMEOUT_MS,
      stderr: 'ignore',
    } as const,
  };
}

/** Gives what to tell the user. */
export async function copyText(text: string, session: Session): Promise<string> {
  const { tools, options } = await toolsFor(session);
  const lines = text.split('\n').length;
  const amount = lines === 1 ? `${text.length} characters` : `${lines} lines`;
  // Over SSH, the clipboard that the user means is the one beside their terminal.
  for (const {
    copy: [name = '', ...args],
    needs,
  } of tools) {
    const program = findProgram(name, options.env, []);
    if (!program || (options.env.SSH_CONNECTION && needs !== 'TMUX')) continue;
    if (!(await execa(program, args, { ...options, input: text, stdout: 'ignore' })).failed) return `Copied ${amount}.`;
  }
  if (Buffer.byteLength(text) > MAX_OSC_BYTES) {
    const next = 'Install wl-clipboard or xclip, or use /export.';
    throw new A3sError('INVALID_ARGUMENT', 'That is too long to copy through the terminal.', next);
  }
  process.stdout.write(`\x1b]52;c;${Buffer.from(text).toString('base64')}\x1b\\`);
  return `Asked the terminal to copy ${amount}.`;
}

export async function clipboardImage(session: Session): Promise<Buffer> {
  const { tools, options } = await toolsFor(session);
  let hasTool = false;
  for (const { image: [name, ...args] = [], decode } of tools) {
    const program = name && findProgram(name, options.env, []);
    if (!program) continue;
    const { stdout, exitCode } = await execa(program, args, { ...options, stdin: 'ignore', encoding: 'buffer' });
    hasTool ||= exitCode !== undefined;
    const image = decode?.(Buffer.from(stdout ?? []).toString()) ?? Buffer.from(stdout ?? []);
    if (exitCode === 0 && image.length > 0) return image;
  }
  throw hasTool
    ? new A3sError('INVALID_ARGUMENT', 'The clipboard holds no image.', "For text, use your terminal's paste key.")
    : new A3sError(
        'INVALID_ARGUMENT',
        'There is no clipboard to read an image from.',
        'Install wl-clipboard or xclip; or drag the file in, or name it with @.',
      );
}
