import { slashed } from '../../base/platform.ts';

/**
 * What a file's name says of it.
 * - `credentials`: all of it is secret.
 * - `key`: the same, if it holds a private key. Certificates share these names.
 * - `settings`: made for secrets, so any doubtful value is masked.
 * - `likely`, `possible`: masked if a secret is found in it. Only the first is looked for in build output.
 */
export type NameKind = 'credentials' | 'key' | 'settings' | 'likely' | 'possible';

const TEMPLATE = /[._-](example|sample|template|dist|defaults?)(\.\w+)?$/i;
const KINDS: [NameKind, RegExp][] = [
  ['credentials', /^([._]netrc|\.git-credentials|\.pgpass|id_(rsa|dsa|ecdsa|ed25519)(_sk)?)$|\.(p12|pfx|jks)$/i],
  [
    'settings',
    /^\.(env|dev\.vars)([._-].+)?$|\.env$|^\.?secrets?(\.\w+)?\.(toml|ya?ml|json)$|\.tfstate(\.[\d.]*backup)?$/i,
  ],
  ['key', /\.(pem|key|ppk|p8)$|[_-](key|rsa|ed25519)$|^id_[^.]+$/i],
  [
    'likely',
    /\.(npmrc|envrc|pypirc|flaskenv|tfvars)$|(credentials|service.?account).*\.json$|^local\.settings\.json$/i,
  ],
  [
    'possible',
    /\.(jsonc?|ya?ml|toml|ini|cfg|cnf|conf|config|properties|xml|txt|md|http|sh|bak|backup|old|orig|save|secrets?)$|~$|^\.?[^.]+$/i,
  ],
];
const SOURCE = /\.([cm]?[jt]sx?|py|rb|php|go|rs|java|kt|cs|[ch](pp)?|css|html|map|svg|png)$/;
const SETTINGS_IN_SOURCE =
  /^(local[._-]?(settings|config)|(settings|config|env)[._-]local|(wp-)?config|settings|credentials|\.?secrets|\.env)\.\w+$/i;
const GENERATED_FILE = /[.-]lock\.|shrinkwrap|^(package|composer|tsconfig)\.json$|^(licen[cs]e|changelog)/i;
/** Instructions, skills and notes are written for the model. */
const FOR_THE_MODEL = /(^|\/)((AGENTS|CLAUDE|SKILL)(\.\w+)?|\.(a3s|agents|claude|codex)\/.*)\.md$/;
const TEST_FOLDER = /(^|\/)_*(tests?|fixtures?|test[_-]?data|specs?|e2e|snapshots|mocks)_*\//i;
const GENERATED_FOLDER =
  /(^|\/)(\.git|node_modules|site-packages|vendor|third_party|dist|build|out|target|obj|coverage|\.next|\.nuxt|\.cache|locales?|i18n|lang)\//;

/** `path` is relative to the workspace, so that the folders above it do not count. */
export function kindOfName(path: string): NameKind | undefined {
  const plain = slashed(path);
  const name = plain.slice(plain.lastIndexOf('/') + 1);
  const isSource = SOURCE.test(name);
  if (isSource && !SETTINGS_IN_SOURCE.test(name)) return undefined;
  const found = isSource ? 'possible' : KINDS.find(([, pattern]) => pattern.test(name))?.[0];
  const kind = found && TEMPLATE.test(name) ? 'possible' : found;
  if (kind !== 'possible') return kind;
  const isExempt = [GENERATED_FOLDER, TEST_FOLDER, FOR_THE_MODEL].some((pattern) => pattern.test(plain));
  return isExempt || GENERATED_FILE.test(name) ? undefined : kind;
}

/** Whether its name alone gives reason to suspect a file. */
export const hasSecretName = (path: string): boolean => (kindOfName(path) ?? 'possible') !== 'possible';

export const isInTestFolder = (path: string): boolean => TEST_FOLDER.test(slashed(path));
