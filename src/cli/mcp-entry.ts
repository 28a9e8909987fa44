import { AclCall, type AclTree } from '../runtime/config/index.ts';
import { A3sError } from '../runtime/index.ts';

/** The flags of `mcp add`, which are those of both Claude Code and Codex. */
export interface ServerFlags {
  transport?: string;
  url?: string;
  env?: string[];
  header?: string[];
  bearerTokenEnvVar?: string;
}

const USAGE = 'Write `a3s mcp add NAME -- COMMAND…`, or `a3s mcp add NAME URL`.';

const invalid = (message: string, next = USAGE) => new A3sError('INVALID_ARGUMENT', message, next);
const isUrl = (word = ''): boolean => /^https?:\/\//i.test(word);

/** A server's block for the config. `words` are its command line or its URL. */
export function serverEntry(flags: ServerFlags, words: string[]): AclTree {
  const { transport, env = [], header = [], bearerTokenEnvVar: token } = flags;
  const [first, ...args] = flags.url ? [flags.url, ...words] : words;
  if (!first) throw invalid('The server needs a command or a URL.');
  if ([first, ...args, ...env, ...header].some((each) => /(?![\t\n\r])\p{Cc}/u.test(each)))
    throw invalid('The config cannot hold a control character.', 'Take it out.');

  if (transport ? transport === 'stdio' : !flags.url && !isUrl(first)) {
    if (header.length > 0 || token) throw invalid('Only a server with a URL takes headers.', 'Use --env NAME=VALUE.');
    // Without `--`, a3s takes a flag such as -v for its own.
    if (process.argv.slice(-words.length).join('\0') !== words.join('\0'))
      throw invalid('It is not clear whether the flags after the command are its own.');
    return {
      command: first,
      args: args.length > 0 ? args : undefined,
      env: pairsOf(env, /^(\w+)=(.*)$/s, '--env NAME=VALUE'),
    };
  }
  if (!isUrl(first) || !URL.canParse(first) || args.length > 0)
    throw invalid('Give one URL, with http:// or https://.');
  if (env.length > 0) throw invalid('A server with a URL takes no --env.', 'Use --header "NAME: VALUE".');
  const headers = token ? [...header, `Authorization: Bearer \${${token}}`] : header;
  return { transport, url: first, headers: pairsOf(headers, /^([\w-]+): *(.*)$/, '--header "NAME: VALUE"') };
}

function pairsOf(given: string[], pattern: RegExp, form: string): AclTree | undefined {
  const pairs = given.map((each) => {
    const [, name, value = ''] = pattern.exec(each) ?? [];
    // It may be a key, so it is not quoted back.
    if (!name) throw invalid(`A value does not have the form ${form}.`, 'Give the flag once for each.');
    return [name, withVariables(value)];
  });
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

/** `${NAME}` is read from the environment at each start, so that a key need not be in the file. */
function withVariables(value: string): string | AclCall {
  const pieces = value.split(/\$\{([A-Za-z_]\w*)\}/);
  if (pieces.length === 1) return value;
  const parts = pieces.map((piece, n) => (n % 2 ? new AclCall('env', piece) : piece)).filter(Boolean);
  return parts.length === 1 ? (parts[0] as AclCall) : new AclCall('concat', ...parts);
}
