import { unescape as unescapeText } from 'node:querystring';
import { expandPath } from '../../base/home.ts';
import { publicAddress } from '../../config/print.ts';
import { block, duration, flag, matching, oneOf, type Shape, scalar, text } from '../../config/readers.ts';
import type { Settings } from '../../config/schema.ts';
import type { ConfigSection } from '../../config/section.ts';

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

const keys = {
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
};

declare module '../../config/schema.ts' {
  interface Settings extends Shape<typeof keys> {}
}

export const section: ConfigSection = {
  keys,
  trust: (settings) => [[170, 'keep your sessions in', describeStorage(settings)]],
  secrets({ settings, variables, text: content }, { env }) {
    const { storageBackend = '', storage: { url, password, secretAccessKey, sessionToken } = {} } = settings;
    const values = [...(url ? passwordsIn(url) : []), password, secretAccessKey, sessionToken].flatMap(
      (each) => each || [],
    );
    const holdsOne = (given = '') => values.some((secret) => given.includes(secret));
    const read = [...variables].flatMap(([key, name]) =>
      key.startsWith('storage.') && holdsOne(env[name]) ? name : [],
    );
    return { values, variables: [...read, ...(USUAL_VARIABLES[storageBackend] ?? [])], isInFile: holdsOne(content) };
  },
  hiddenPaths: ({ settings, home }, root) =>
    settings.sessionsDir ? [expandPath(settings.sessionsDir, root, home)] : [],
};

/** Where these settings would send sessions, in words and without a credential. */
function describeStorage({ storageBackend, sessionsDir, storage }: Settings): (string | undefined)[] {
  const { url, bucket, project } = storage ?? {};
  const places = [url && publicAddress(url), bucket && `the bucket ${bucket}`, project && `the project ${project}`];
  return [storageBackend, sessionsDir, ...places, storage && !places.some(Boolean) ? 'another part of the store' : ''];
}

/** The whole address is among them, as a short password is not hidden by itself. */
function passwordsIn(url: string): string[] {
  const password = /^\w+:\/\/[^:/]*:([^/]+)@/.exec(url)?.[1] ?? /[?&]password=([^&]+)/.exec(url)?.[1];
  return password ? [url, password, unescapeText(password)] : [];
}
