import { readFileSync, statSync } from 'node:fs';
import { canonicalDigest } from '../../base/digest.ts';
import { A3sError, attempt } from '../../base/errors.ts';
import { count, fields, listOf, text } from '../../base/validate.ts';
import { AclError, parseAcl, positionOf } from '../../config/acl.ts';
import { decodeText } from '../../workspace/edit/encoding.ts';
import { type AgentRelease, InvalidField, type ReleaseCapability, readRelease } from './schema.ts';

export type { AgentRelease };

const MAX_BYTES = 64 * 1024;

/** What a runtime supplies. */
export interface ReleaseCompatibility {
  protocol: string;
  capabilities: ReleaseCapability[];
}

type Failure = 'schema' | 'invalid_field' | 'incompatible_protocol' | 'unsupported_capability';

const refusal = (failure: Failure, message: string, suggestion?: string) =>
  new A3sError(`a3s.code.agent_release.${failure}`, message, suggestion);

const tooLarge = (name: string) => refusal('schema', `${name} is larger than 64 KiB.`, 'Shorten it.');

/** A checked `agent_release` block: what an agent needs in order to run as an immutable service. */
export class AgentReleaseManifest {
  readonly release: AgentRelease;

  private constructor(release: AgentRelease) {
    this.release = release;
  }

  /** `name` stands for the document in errors. */
  static parse(source: string, name = 'asset.acl'): AgentReleaseManifest {
    text(source, 'The manifest');
    if (Buffer.byteLength(source) > MAX_BYTES) throw tooLarge(name);
    let isAcl = false;
    try {
      const document = parseAcl(source);
      isAcl = true;
      return new AgentReleaseManifest(readRelease(document));
    } catch (error) {
      if (!(error instanceof AclError)) throw error;
      const { line, column } = positionOf(source, error.at);
      // The grammar's own messages quote the text.
      const reason = isAcl ? error.message : 'this is not valid ACL';
      const failure = error instanceof InvalidField ? 'invalid_field' : 'schema';
      throw refusal(failure, `${name}:${line}:${column}: ${reason}`, error.suggestion);
    }
  }

  static async fromFile(path: string): Promise<AgentReleaseManifest> {
    text(path, 'The path');
    const stats = attempt(() => statSync(path));
    if (stats && stats.size > MAX_BYTES) throw tooLarge(path);
    const bytes = stats?.isFile() && attempt(() => readFileSync(path));
    if (!bytes) throw new A3sError('INVALID_ARGUMENT', `${path} is not a readable file.`, 'Name a release manifest.');
    const decoded = await decodeText(bytes);
    if (!decoded) throw refusal('schema', `${path} is not text.`, 'Save it as UTF-8.');
    return AgentReleaseManifest.parse(decoded.text, path);
  }

  /** A digest of all that it declares. Comments, spacing and order do not change it. */
  identity(): string {
    return canonicalDigest(this.release);
  }

  /** Throws unless the runtime speaks exactly its protocol, and has each capability at its level or above. */
  verifyCompatibility(runtime: ReleaseCompatibility): void {
    const capability = fields({ name: text, level: count }, ['name', 'level']);
    fields({ protocol: text, capabilities: listOf(capability) }, ['protocol', 'capabilities'])(runtime, 'runtime');
    if (this.release.protocol !== runtime.protocol)
      throw refusal('incompatible_protocol', 'The release needs another protocol.', `Use ${runtime.protocol}.`);
    const isMet = (needed: ReleaseCapability) =>
      runtime.capabilities.some(({ name, level }) => name === needed.name && level >= needed.level);
    if (this.release.capabilities.every(isMet)) return;
    const supplied = runtime.capabilities.map(({ name, level }) => `${name} (level ${level})`).join(', ') || 'none';
    const message = 'The release needs a capability, or a level of one, that this runtime lacks.';
    throw refusal('unsupported_capability', message, `The runtime has: ${supplied}.`);
  }
}
