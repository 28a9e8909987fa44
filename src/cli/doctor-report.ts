import { readFileSync } from 'node:fs';
import { release, totalmem } from 'node:os';
import { basename } from 'node:path';
import { hideCredentialsIn, listDiagnostics, writeDiagnostic } from '../runtime/base/diagnostics/index.ts';
import { ifExists } from '../runtime/base/errors.ts';
import { locateHome } from '../runtime/base/home.ts';
import type { Config } from '../runtime/index.ts';
import { maskedSettings, printAcl } from '../runtime/sdk/config-sections.ts';

const CRASH_REPORTS = 3;
const LOG_LINES = 200;
const SHOWN_VARIABLES = ['SHELL', 'TERM', 'TERM_PROGRAM', 'COLORTERM', 'LANG', 'LC_ALL', 'WSL_DISTRO_NAME'];
const NAMED_VARIABLES = /^(A3S_|NODE_|TMUX$|CI$|NO_COLOR$)|_(proxy|api_key|base_url)$/i;
/** A command line can hold a password in any form. */
const COMMAND_KEYS = /(^|_)(commands?|args)$/;

/** Writes what a maintainer needs into one file, and gives its path. It holds no prompt and no file of the project. */
export function writeDoctorReport(checks: string, config: Config | undefined): string {
  const { env } = process;
  const home = locateHome(env);
  hideCredentialsIn(config?.settings);
  const tail = (path: string) => [
    basename(path),
    (ifExists(() => readFileSync(path, 'utf8')) ?? '').split('\n').slice(-LOG_LINES).join('\n'),
  ];
  const system = [
    `kernel ${release()}, ${Math.round(totalmem() / 2 ** 30)} GiB, run as ${process.argv[1]}`,
    ...SHOWN_VARIABLES.flatMap((name) => (env[name] ? `${name}=${env[name]}` : [])),
    ...Object.keys(env).flatMap((name) => (NAMED_VARIABLES.test(name) ? `${name} is set` : [])),
  ];
  const sections = [
    ['System', system.join('\n')],
    ['Checks', checks],
    ['Settings', config ? printSettings(config) : 'The config cannot be read.'],
    ...listDiagnostics(home, 'crash').slice(0, CRASH_REPORTS).map(tail),
    ...listDiagnostics(home, 'debug').slice(0, 1).map(tail),
  ];
  const text = sections.map(([title, body = '']) => `\n## ${title}\n${body.trimEnd()}\n`).join('');
  return writeDiagnostic(home, 'doctor', text);
}

function printSettings({ settings }: Config): string {
  const masked = JSON.stringify(maskedSettings(settings), (key, value) =>
    COMMAND_KEYS.test(key) ? '********' : value,
  );
  return printAcl(JSON.parse(masked));
}
