import { A3sError } from '../../base/errors.ts';
import { oneLine } from '../../base/strings.ts';
import { isObject } from '../../base/validate.ts';
import type { OsAccount } from '../../providers/models/os-account.ts';
import type { ModelFailure } from '../../providers/reply/failure.ts';
import type { Bundle } from './files.ts';
import { KINDS, type LocalAsset, type PublishableKind, runtimeKindOf } from './kinds.ts';

const ASSETS = '/api/v1/assets';
const CAPABILITIES = '/api/v1/kernel/capabilities';
const PAGE_SIZE = 50;

const pathOf = (id: string): string => `${ASSETS}/${encodeURIComponent(id)}`;
const isUnsupported = (error: unknown): boolean => [404, 405].includes((error as ModelFailure).status ?? 0);

/** Every object in a JSON value, however deep. */
const objectsIn = (value: unknown): Record<string, unknown>[] =>
  typeof value === 'object' && value
    ? [...(isObject(value) ? [value] : []), ...Object.values(value).flatMap(objectsIn)]
    : [];

function idIn({ id, assetId = id }: Record<string, unknown>): string {
  if (['string', 'number'].includes(typeof assetId) && !/^\.*$/.test(`${assetId}`)) return `${assetId}`;
  throw new A3sError('PUBLISH_FAILED', 'its answer names no asset id');
}

/** The user's assets at one A3S OS. */
export class AssetRegistry {
  readonly #account: OsAccount;
  readonly #signal: AbortSignal | undefined;

  constructor(account: OsAccount, signal?: AbortSignal) {
    this.#account = account;
    this.#signal = signal;
  }

  pageOf(id: string): string {
    return new URL(`/admin/assets/${encodeURIComponent(id)}`, this.#account.address).href;
  }

  /** The id of the asset with exactly this name. */
  async find(kind: PublishableKind, name: string): Promise<string | undefined> {
    const { category } = KINDS[kind];
    const query = new URLSearchParams({ scope: 'mine', status: 'all', search: name, category, limit: `${PAGE_SIZE}` });
    const { items, data } = await this.#request('GET', `${ASSETS}?${query}`);
    const listed = [items, data].find(Array.isArray);
    if (!listed) throw new A3sError('PUBLISH_FAILED', 'its answer holds no list of assets');
    const named = listed.filter(isObject).filter((each) => each.name === name);
    const found = named.find((each) => (each.category ?? category) === category);
    if (found) return idIn(found);
    if (named.length > 0)
      throw new A3sError('PUBLISH_FAILED', `you have an asset ${name} of another category`, 'Rename one of them.');
    return undefined;
  }

  async create({ kind, name, description }: LocalAsset): Promise<string> {
    const { category, protocol } = KINDS[kind];
    const metadata = { runtimeKind: runtimeKindOf(kind), protocol, createdBy: 'a3s-code' };
    const asset = { name, ownerType: 'user', category, visibility: 'private', description, metadata };
    return idIn(await this.#request('POST', ASSETS, asset));
  }

  async upload(id: string, name: string, files: Bundle['files']): Promise<void> {
    await this.#request('POST', `${pathOf(id)}/repository/files`, {
      overwrite: true,
      message: `Publish ${name}`,
      files: files.map(({ path, content }) => ({ path, contentBase64: content.toString('base64') })),
    });
  }

  /** Gives what went wrong, if anything did. The files are published either way. */
  async bind(id: string, asset: PublishableKind): Promise<string | undefined> {
    const { kind, isolation } = KINDS[asset];
    const path = `${pathOf(id)}/runtime-binding`;
    const binding = {
      kind,
      isolation,
      target: { kind: 'asset', ref: 'main' },
      runtime: { kind: runtimeKindOf(asset) },
    };
    try {
      await this.#request('PUT', path, { ...binding, env: [], requiredSecrets: [], resources: {}, enabled: true });
      const { valid, issues } = await this.#request('POST', `${path}/validate`, {}).catch((error) => {
        if (isUnsupported(error)) return { valid: true, issues: [] };
        throw error;
      });
      return valid === false ? `Its runtime binding is invalid: ${oneLine(JSON.stringify(issues ?? []))}` : undefined;
    } catch (error) {
      if (isUnsupported(error)) return 'This OS has no runtime bindings.';
      return `Its runtime could not be bound: ${A3sError.from(error).message}`;
    }
  }

  /** Runs the OS's operation for deploying this category. It never guesses among several. */
  async deploy(id: string, { kind, name }: LocalAsset): Promise<void> {
    const { category } = KINDS[kind];
    const found = await this.#request('POST', CAPABILITIES, { action: 'search', query: `deploy ${category} asset` });
    const offered = objectsIn(found).flatMap(({ module, operation }) =>
      typeof module === 'string' && typeof operation === 'string' && /(^|[._/-])deploy(?!ment)/i.test(operation)
        ? { module, operation }
        : [],
    );
    const unique = [...new Map(offered.map((each) => [`${each.module} ${each.operation}`.toLowerCase(), each]))];
    const fitting = [category, 'asset'].map((word) => unique.filter(([text]) => text.includes(word)));
    const [[, operation] = [], other] = fitting.find((each) => each.length > 0) ?? [];
    if (!operation || other) throw new A3sError('PUBLISH_FAILED', 'the OS offers no single operation that deploys it');
    const params = { assetId: id, assetName: name };
    await this.#request('POST', CAPABILITIES, { action: 'execute', ...operation, shaped: true, params });
  }

  #request(method: string, path: string, body?: object) {
    return this.#account.request(method, path, body, this.#signal);
  }
}
