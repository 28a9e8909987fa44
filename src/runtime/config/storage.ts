import { unescape as unescapeText } from 'node:querystring';
import type { Environment } from '../base/home.ts';
import type { ConfigFile } from './load.ts';
import { publicAddress } from './print.ts';
import { block, flag, matching, oneOf, type Reader, scalar, text } from './readers.ts';
import type { Settings } from './schema.ts';

/** Where the servers' own clients look for a credential that the config does not give. */
const USUAL_VARIABLES: Record<string, string[]> = {
  postgres: ['PGPASSWORD'],
  s3: ['AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN'],
};

const word = matching(/\S/, 'text that is not empty');
const address = scalar(
  'an address that starts with postgres://, redis://, rediss://, http:// or https://, with its password percent-encoded',
  (value) => {
    const given = String(value).trim();
    // A bare `/` or `#` in a password would have the rest of it shown as a path.
    const isSound = /^(postgres(ql)?|rediss?|https?):\/\/[^/?#]*(\/[^@?#]*)?(\?[^#]*)?$/.test(given);
    return isSound && URL.canParse(given) ? given : undefined;
  },
);

export const storageKeys = (duration: Reader<number>) => ({
  storageBackend: oneOf(['file', 'memory', 'postgres', 'redis', 's3'] as const),
  sessionsDir: matching(/\S/, 'a folder'),
  storage: block({
    url: address,
    password: text,
    table: word,
    prefix: text,
    bucket: word,
    region: word,
    accessKeyId: word,
    secretAccessKey: word,
    sessionToken: word,
    forcePathStyle: flag,
    project: word,
    timeoutMs: duration,
    leaseMs: duration,
  }),
});

/** Where these settings would send sessions, in words and without a credential. */
export function describeStorage({ storageBackend, sessionsDir, storage }: Settings): (string | undefined)[] {
  const { url, bucket, project } = storage ?? {};
  const places = [url && publicAddress(url), bucket && `the bucket ${bucket}`, project && `the project ${project}`];
  return [storageBackend, sessionsDir, ...places, storage && !places.some(Boolean) ? 'another part of the store' : ''];
}

/** The store's credentials, the variables that hold one, and the files in which one is written. */
export function storageSecrets(all: ConfigFile[], env: Environment) {
  const [values, variables, files]: [string[], string[], ConfigFile[]] = [[], [], []];
  for (const file of all) {
    const { storageBackend = '', storage: { url, password, secretAccessKey, sessionToken } = {} } = file.settings;
    const own = [...(url ? passwordsIn(url) : []), password, secretAccessKey, sessionToken].flatMap(
      (each) => each || [],
    );
    const holdsOne = (content = '') => own.some((secret) => content.includes(secret));
    const named = [...file.variables].flatMap(([key, name]) => (key.startsWith('storage.') ? name : []));
    values.push(...own);
    variables.push(...named.filter((name) => holdsOne(env[name])), ...(USUAL_VARIABLES[storageBackend] ?? []));
    if (holdsOne(file.text)) files.push(file);
  }
  return { values, variables, files };
}

/** The whole address is among them, as a short password is not hidden by itself. */
function passwordsIn(url: string): string[] {
  const password = /^\w+:\/\/[^:/]*:([^/]+)@/.exec(url)?.[1] ?? /[?&]password=([^&]+)/.exec(url)?.[1];
  return password ? [url, password, unescapeText(password)] : [];
}
