import { join } from 'node:path';
import { tryListing } from '../../base/fs/files.ts';
import { displayPath } from '../../base/fs/paths.ts';
import { type Endpoint, endpointOfUrl, LOCALHOST, normalizeHost } from '../../base/net/hosts.ts';
import { readSettings } from '../../permissions/secrets/reveal.ts';
import { foldersUp } from './destinations.ts';

/** A server that the project's settings name. */
export interface Service {
  endpoint: Endpoint;
  product: string;
  variable: string;
  file: string;
  /** The variables with masks, without which it cannot be used. */
  secrets: string[];
}

const SETTINGS_FILE = /^\.env(\.(test|testing|dev|development))?(\.local)?$/;
const PACKAGE_FOLDERS = /^(packages|apps|services)$/;
const MAX_FOLDERS = 200;
/** `PORT` and `APP_URL` are the project's own server, which the sandbox must be free to start. */
const SERVICE_NAME =
  /(^|_)(DB|PG|S3|DATABASE|POSTGRES\w*|MYSQL|MARIADB|REDIS|MONGO\w*|AMQP|RABBIT\w*|KAFKA|ELASTIC\w*|OPENSEARCH|CLICKHOUSE|MEMCACHED?|CACHE|QUEUE|BROKER|SMTP|MAIL|MINIO|DYNAMO\w*|SUPABASE)(_|PORT$|$)/;
const PRODUCTS: [RegExp, string][] = [
  [/postgres|^PG|\b5432$/i, 'PostgreSQL'],
  [/mysql|mariadb|\b3306$/i, 'MySQL'],
  [/redis/i, 'Redis'],
  [/mongo/i, 'MongoDB'],
];

/** The services in the `.env` files at and above each folder, and in those of the packages below it. */
export function servicesFor(workdirs: string[], root: string): Service[] {
  const folders = new Set(workdirs.flatMap((folder) => [...foldersUp(folder, root), ...packagesIn(folder)]));
  return [...folders]
    .flatMap((folder) =>
      (tryListing(folder) ?? []).flatMap(({ name }) => (SETTINGS_FILE.test(name) ? join(folder, name) : [])),
    )
    .flatMap((path) => servicesIn(readSettings(path), displayPath(root, path)));
}

function packagesIn(folder: string): string[] {
  const below = (parent: string) =>
    (tryListing(parent) ?? []).filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name));
  return below(folder)
    .flatMap(({ name }) =>
      PACKAGE_FOLDERS.test(name) ? below(join(folder, name)).map((each) => join(name, each.name)) : name,
    )
    .slice(0, MAX_FOLDERS)
    .map((name) => join(folder, name));
}

function servicesIn(settings: ReturnType<typeof readSettings>, file: string): Service[] {
  return settings.flatMap((setting) => {
    const { name, value } = setting;
    const prefix = /^\d{1,5}$/.test(value) ? /^(.+)PORT$/.exec(name)?.[1] : undefined;
    if (!SERVICE_NAME.test(name) && (prefix || /^(http|ws)/i.test(value))) return [];
    const related = prefix ? settings.filter((each) => each.name.startsWith(prefix)) : [setting];
    const host = related.find((each) => each.name === `${prefix}HOST`)?.value || LOCALHOST;
    const endpoint = prefix ? { host: normalizeHost(host), port: Number(value) } : endpointOfUrl(value);
    if (!endpoint) return [];
    const clues = `${name} ${value.split('://')[0]} ${endpoint.port}`;
    const [, product = 'the service'] = PRODUCTS.find(([pattern]) => pattern.test(clues)) ?? [];
    const secrets = related.filter(({ hasMask }) => hasMask).map((each) => each.name);
    return { endpoint, product, variable: name, file, secrets };
  });
}
