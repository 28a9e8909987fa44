import { canonicalDigest } from '../../base/digest.ts';
import { A3sError } from '../../base/errors.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import { contains, realLocation } from '../../base/fs/paths.ts';
import type { Integer } from '../../base/integer.ts';
import { listSome } from '../../base/strings.ts';
import { choice, fields, flag, words } from '../../base/validate.ts';
import type { Config } from '../../config/load.ts';
import type { Secrets } from '../../config/secrets.ts';
import { osAddress, SIGN_IN } from '../../providers/models/gateway.ts';
import { OsAccount } from '../../providers/models/os-account.ts';
import { FlowLibrary } from '../flows/library.ts';
import type { Assets } from '../skills/assets.ts';
import { bundle, type LeftOutFile } from './files.ts';
import { KINDS, type LocalAsset, type PublishableKind } from './kinds.ts';
import { AssetRegistry } from './registry.ts';

export interface PublicationPlan {
  /** The A3S OS that would get the files. */
  address: string;
  files: { path: string; bytes: Integer }[];
  leftOut: LeftOutFile[];
  /** Of the address and the files' content. */
  digest: string;
}

export interface PublishOptions {
  /** From `planPublication`. If the files have changed since, nothing is sent. */
  digest: string;
  deploy?: boolean;
}

export interface PublishedAsset {
  id: string;
  /** Its page at the OS. */
  url: string;
}

export interface Publication extends PublishedAsset {
  created: boolean;
  deployed: boolean;
  notes: string[];
}

interface Services {
  root: string;
  config: Config;
  secrets: Secrets;
}

/** Publishes a workspace's assets to A3S OS. */
export class Publisher {
  readonly #services: Services;
  readonly #assets: Pick<Assets, 'list'>;
  readonly #account: OsAccount;

  constructor(services: Services, assets: Pick<Assets, 'list'>) {
    const { config } = services;
    this.#services = services;
    this.#assets = assets;
    this.#account = new OsAccount(config, osAddress(config));
    if (config.offline) throw new A3sError('PUBLISH_FAILED', 'a3s is offline.', 'Drop --offline or A3S_OFFLINE.');
    if (!this.#account.login)
      throw new A3sError('LOGIN_FAILED', `You are not signed in to ${this.#account.address}.`, SIGN_IN);
  }

  async plan(kind: PublishableKind, name: string): Promise<PublicationPlan> {
    const { files, leftOut, digest } = await this.#prepare(kind, name);
    const listed = files.map(({ path, content }) => ({ path, bytes: content.length }));
    return { address: this.#account.address, files: listed, leftOut, digest };
  }

  async publish(
    kind: PublishableKind,
    name: string,
    options: PublishOptions,
    signal: AbortSignal,
  ): Promise<Publication> {
    fields({ digest: words, deploy: flag }, ['digest'])(options, 'options');
    const { asset, files, digest } = await this.#prepare(kind, name);
    if (digest !== options.digest)
      throw new A3sError('VERSION_CONFLICT', `${name} has changed since its files were listed.`, 'Publish it again.');
    const registry = new AssetRegistry(this.#account, signal);
    const { id, created } = await this.#explaining(`${name} was not published`, signal, async () => {
      const known = await registry.find(kind, name);
      const id = known ?? (await registry.create(asset));
      await registry.upload(id, name, files);
      return { id, created: known === undefined };
    });
    const url = registry.pageOf(id);
    const note = await registry.bind(id, kind);
    const { deploy = false } = options;
    if (deploy)
      await this.#explaining(`${name} is at ${url}, but was not deployed`, signal, () => registry.deploy(id, asset));
    return this.#services.secrets.redactAll({ id, url, created, deployed: deploy, notes: note ? [note] : [] });
  }

  async find(kind: PublishableKind, name: string, signal: AbortSignal): Promise<PublishedAsset | null> {
    checkAsset(kind, name);
    const registry = new AssetRegistry(this.#account, signal);
    const id = await this.#explaining(`${name} could not be looked up`, signal, () => registry.find(kind, name));
    return id === undefined ? null : { id, url: registry.pageOf(id) };
  }

  async #prepare(kind: PublishableKind, name: string) {
    checkAsset(kind, name);
    const asset = await this.#locate(kind, name);
    const { files, leftOut } = await bundle(asset, this.#services.secrets);
    const contents = files.map(({ path, content }) => [path, digestOf(content)]);
    return { asset, files, leftOut, digest: canonicalDigest([this.#account.address, contents]) };
  }

  async #locate(kind: PublishableKind, name: string): Promise<LocalAsset> {
    const { root, config } = this.#services;
    const all = kind === 'flow' ? await new FlowLibrary(root, config).list() : await this.#assets.list(kind);
    const onDisk = all.filter(({ path }) => path);
    const found = onDisk.find((each) => each.name === name);
    if (!found) {
      const next =
        onDisk.length > 0 ? `There is ${listSome(onDisk.map((each) => each.name))}.` : `/${kind} drafts one.`;
      throw new A3sError('INVALID_ARGUMENT', `There is no ${kind} "${name}".`, next);
    }
    // Unlike other assets, flows are listed wherever a repository's symlink leads.
    if (kind === 'flow' && contains(root, found.path) && !contains(root, realLocation(found.path)))
      throw new A3sError('INVALID_ARGUMENT', `${found.path} leads outside the project.`, 'Publish a copy of it.');
    return { ...found, kind };
  }

  async #explaining<T>(outcome: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (signal.aborted) throw new A3sError('CANCELLED', 'It was cancelled. The OS may have got a part of it.');
      const { message, suggestion = 'Try again, or ask whoever runs the OS.' } = A3sError.from(error);
      const text = this.#services.secrets.redact(`${outcome}: ${message.replace(/\.$/, '')}.`);
      throw new A3sError('PUBLISH_FAILED', text, suggestion);
    }
  }
}

function checkAsset(kind: PublishableKind, name: string): void {
  choice(Object.keys(KINDS))(kind, 'The kind');
  words(name, 'The name');
}
