import type { Integer } from '../../base/integer.ts';
import { type AclEntry, AclError, type AclNode } from '../../config/acl.ts';

/** The closed schema of a release manifest. No message quotes the document: a secret may have been pasted into it. */

export const AGENT_PROTOCOL = 'a3s.code.agent.v1';
const ENTRYPOINT_ARGS = ['code', 'harness', '--manifest', '/app/.a3s/asset.acl'];
const MAX_ITEMS = 256;

export interface ReleaseCapability {
  name: string;
  level: Integer;
}

/** What a manifest declares. The lists are sorted by name. */
export interface AgentRelease {
  schema: string;
  protocol: string;
  artifact: { digest: string; mediaType: string };
  entrypoint: { command: string; args: string[] };
  health: {
    transport: 'http';
    port: Integer;
    readinessPath: string;
    livenessPath: string;
    shutdownGraceSeconds: Integer;
  };
  storage: { workspace: 'read_only' | 'ephemeral'; cache: 'none' | 'ephemeral'; persistentData: 'none' | 'external' };
  capabilities: ReleaseCapability[];
  provenance: { name: string; uri: string; digest: string }[];
  secrets: { name: string; target: 'environment' | 'file'; destination: string }[];
}

/** The key is known, and its value is not allowed. Any other `AclError` is one of structure. */
export class InvalidField extends AclError {}

/** A block whose keys are taken one by one. Any that is left over is unknown. */
class Block {
  readonly #at: number;
  readonly #path: string;
  readonly #known: string[] = [];
  #entries: AclEntry[];

  private constructor(node: AclNode, path: string) {
    if (node.kind !== 'object') throw new AclError(node.at, `${path} must be a block in { }`);
    if (node.entries.length > MAX_ITEMS) throw new AclError(node.at, `${path} has more than ${MAX_ITEMS} items`);
    this.#at = node.at;
    this.#path = path;
    this.#entries = node.entries;
  }

  static read<T>(node: AclNode, path: string, read: (block: Block) => T): T {
    const block = new Block(node, path);
    const value = read(block);
    const [unknown] = block.#entries;
    if (unknown) throw new AclError(unknown.at, `unknown key in ${path}`, `Known keys: ${block.#known.join(', ')}.`);
    return value;
  }

  block<T>(key: string, read: (block: Block) => T): T {
    return Block.read(this.#one(key), key, read);
  }

  labelled<T>(key: string, minimum: number, read: (block: Block) => T): ({ name: string } & T)[] {
    const items = this.#take(key).flatMap(({ value }) => new Block(value, key).#entries);
    if (items.length < minimum) throw new AclError(this.#at, `${this.#path} needs a block ${key} "name" { … }`);
    if (items.length > MAX_ITEMS) throw new AclError(this.#at, `there are more than ${MAX_ITEMS} ${key} blocks`);
    const named = items.map(({ key: name, at, value }, n) => {
      if (value.kind !== 'object') throw new AclError(at, `${key} needs a name`, `Write ${key} "name" { … }.`);
      if (name.length > 128 || !/^[a-z][a-z\d-]*(\.[a-z][a-z\d-]*)*$/.test(name))
        throw new InvalidField(at, `the name of a ${key} must be lower-case words, joined by dots or hyphens`);
      if (items.findIndex((item) => item.key === name) < n) throw new AclError(at, `two ${key} blocks have this name`);
      return { name, ...Block.read(value, key, read) };
    });
    return named.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  text(key: string, wanted: string, isValid: (text: string) => boolean): string {
    return this.#value(key, wanted, (value) => typeof value === 'string' && isValid(value)) as string;
  }

  oneOf<T extends string>(key: string, ...choices: T[]): T {
    return this.text(key, choices.map((each) => `"${each}"`).join(' or '), (text) => choices.includes(text as T)) as T;
  }

  integer(key: string, max: number): number {
    const isValid = (value: unknown) => Number.isInteger(value) && Number(value) >= 1 && Number(value) <= max;
    return this.#value(key, `a whole number from 1 to ${max}`, isValid) as number;
  }

  exactly(key: string, items: string[]): string[] {
    const wanted = JSON.stringify(items);
    return this.#value(key, wanted, (value) => JSON.stringify(value) === wanted) as string[];
  }

  #value(key: string, wanted: string, isValid: (value: unknown) => boolean): unknown {
    const literal = (node: AclNode): unknown => {
      if (node.kind === 'scalar') return node.value;
      if (node.kind === 'list') return node.items.map(literal);
      throw new AclError(node.at, `${this.#path}.${key} must be a literal, not a block or a call such as env()`);
    };
    const node = this.#one(key);
    const value = literal(node);
    if (isValid(value)) return value;
    throw new InvalidField(node.at, `${this.#path}.${key} must be ${wanted}`);
  }

  #one(key: string): AclNode {
    const [entry, repeated] = this.#take(key);
    if (!entry) throw new AclError(this.#at, `${this.#path} lacks ${key}`, 'Add it, in lower case.');
    if (repeated) throw new AclError(repeated.at, `${this.#path} has ${key} twice`, 'Remove one.');
    return entry.value;
  }

  #take(key: string): AclEntry[] {
    const taken = this.#entries.filter((entry) => entry.key === key);
    this.#entries = this.#entries.filter((entry) => entry.key !== key);
    this.#known.push(key);
    return taken;
  }
}

const isPath = (text: string) => text.length <= 256 && /^(\/(?!\.\.?(\/|$))[\w.~-]+)+$/.test(text);
const isSecretFile = (text: string) => isPath(text) && /^\/run\/secrets\/[^~]+$/.test(text);
const isVariable = (text: string) => /^[A-Z_][A-Z\d_]{0,127}$/.test(text);
const isProtocol = (text: string) => Number(/^a3s\.code\.agent\.v([1-9]\d*)$/.exec(text)?.[1]) <= 65_535;
const isUri = (text: string) =>
  /^[!-~]{1,2048}$/.test(text) && /^(https:\/\/[^/@?#]+(\/[^?#]*)?|urn:[^?#]+)$/.test(text) && URL.canParse(text);

const readDigest = (block: Block) =>
  block.text('digest', '"sha256:" and 64 lower-case hex digits', (text) => /^sha256:[\da-f]{64}$/.test(text));

function readHealth(health: Block): AgentRelease['health'] {
  const readinessPath = health.text('readiness_path', 'a path such as "/health/ready"', isPath);
  const isAnother = (text: string) => isPath(text) && text !== readinessPath;
  return {
    transport: health.oneOf('transport', 'http'),
    port: health.integer('port', 65_535),
    readinessPath,
    livenessPath: health.text('liveness_path', 'a path other than readiness_path', isAnother),
    shutdownGraceSeconds: health.integer('shutdown_grace_seconds', 3600),
  };
}

function readSecrets(release: Block, capabilities: ReleaseCapability[]): AgentRelease['secrets'] {
  const taken = new Set<string>();
  const isDeclared = capabilities.some(({ name }) => name === 'secrets.external');
  return release.labelled('secret', 0, (secret) => {
    const target = secret.oneOf('target', 'environment', 'file');
    const [form, hasForm] =
      target === 'file' ? ['a path under /run/secrets/', isSecretFile] : ['an upper-case variable name', isVariable];
    const wanted = isDeclared ? `${form} that no other secret uses` : 'backed by a capability "secrets.external"';
    const destination = secret.text('destination', wanted, (text) => isDeclared && hasForm(text) && !taken.has(text));
    taken.add(destination);
    return { target, destination };
  });
}

function readFields(release: Block): AgentRelease {
  const schema = release.oneOf('schema', 'a3s.code.agent-release.v1');
  const capabilities = release.labelled('capability', 1, (block) => ({ level: block.integer('level', 65_535) }));
  return {
    schema,
    protocol: release.text('protocol', `a name such as "${AGENT_PROTOCOL}"`, isProtocol),
    artifact: release.block('artifact', (block) => ({
      digest: readDigest(block),
      mediaType: block.oneOf('media_type', 'application/vnd.oci.image.manifest.v1+json'),
    })),
    entrypoint: release.block('entrypoint', (block) => ({
      command: block.oneOf('command', '/usr/bin/a3s'),
      args: block.exactly('args', ENTRYPOINT_ARGS),
    })),
    health: release.block('health', readHealth),
    storage: release.block('storage', (block) => ({
      workspace: block.oneOf('workspace', 'read_only', 'ephemeral'),
      cache: block.oneOf('cache', 'none', 'ephemeral'),
      persistentData: block.oneOf('persistent_data', 'none', 'external'),
    })),
    capabilities,
    provenance: release.labelled('provenance', 1, (block) => ({
      uri: block.text('uri', 'an https or urn URI without credentials, query or fragment', isUri),
      digest: readDigest(block),
    })),
    secrets: readSecrets(release, capabilities),
  };
}

export const readRelease = (document: AclNode): AgentRelease =>
  Block.read(document, 'the manifest', (block) => block.block('agent_release', readFields));
