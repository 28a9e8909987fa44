import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { A3sError, ifExists } from '../base/errors.ts';
import { writeAtomically } from '../base/fs/bytes.ts';
import { withLock } from '../base/fs/lock.ts';
import { realLocation } from '../base/fs/paths.ts';
import { type Environment, locateHome } from '../base/home.ts';
import { decodeText } from '../workspace/edit/encoding.ts';
import { amendAcl, removeBlock } from './amend.ts';
import { readDocument } from './document.ts';
import { type Config, configOf, parseConfig, userConfigPath } from './load.ts';
import type { AclTree } from './print.ts';
import { type ConfigSection, labelledKeys } from './section.ts';

type Edit = (text: string) => string;

/** `~/.a3s/config.acl`, for a program that changes it on the user's behalf. */
export class UserConfig {
  readonly path: string;
  readonly #sections: ConfigSection[];
  readonly #env: Environment;

  constructor(sections: ConfigSection[], env: Environment, path = userConfigPath(env)) {
    this.#sections = sections;
    this.path = path;
    this.#env = env;
  }

  /** What the file would give with these changes. Nothing is written. */
  async preview(changes: AclTree = {}): Promise<Config> {
    return configOf(this.#sections, await this.#edited(this.#amend(changes)), this.#env);
  }

  save(changes: AclTree): Promise<void> {
    return this.#write(this.#amend(changes));
  }

  /** Deletes a block such as `providers "local"`. */
  remove(key: string, label: string): Promise<void> {
    return this.#write((text) => removeBlock(text, key, label));
  }

  #amend(changes: AclTree): Edit {
    return (text) => amendAcl(text, changes, labelledKeys(this.#sections));
  }

  async #write(edit: Edit): Promise<void> {
    try {
      await withLock({ folder: join(locateHome(this.#env).state, 'leases'), name: 'config' }, async () => {
        const { text } = await this.#edited(edit);
        const path = realLocation(this.path);
        const old = await decodeText(ifExists(() => readFileSync(path)) ?? Buffer.alloc(0));
        mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
        writeAtomically(path, old?.encode(text) ?? text, { mode: 0o600 });
      });
    } catch (error) {
      const message = `${this.path} could not be saved: ${A3sError.from(error).message}`;
      throw new A3sError('PERSISTENCE_FAILED', message, 'Repair that, then try again.');
    }
  }

  async #edited(edit: Edit) {
    const { text } = parseConfig(this.#sections, this.path, (await readDocument(this.path)) ?? '', this.#env);
    return parseConfig(this.#sections, this.path, edit(text), this.#env);
  }
}
