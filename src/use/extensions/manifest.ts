import { join } from 'node:path';
import { A3sError } from '../../runtime/base/errors.ts';
import { statOrNothing } from '../../runtime/base/fs/paths.ts';
import { parseDocument, readDocument } from '../../runtime/config/document.ts';
import { block, list, matching, named, number, oneOf, text } from '../../runtime/config/readers.ts';
import { UseError } from '../errors.ts';
import { partsOf } from '../install/packages.ts';

export const MANIFEST = 'a3s-use-extension.acl';
/** `publisher/name`. */
export const EXTENSION_ID = /^[a-z][a-z\d-]{0,62}\/[a-z][a-z\d-]{0,62}$/;
const MAX_SKILL_BYTES = 64 * 1024;

/** Its paths are relative to the package, and name files that are in it. */
export interface Manifest {
  id: string;
  version: string;
  route: string;
  actions: string[];
  cli?: { executable: string };
  mcp?: { executable: string; args: string[] };
  skill?: { path: string };
}

const readFile = block({
  extension: named(
    block({
      schemaVersion: number('1', (value) => value === 1),
      version: matching(/^\d+\.\d+\.\d+([-+][\w.+-]{1,60})?$/, 'a version such as "1.0.0"'),
      route: matching(/^[a-z][a-z\d-]{0,23}$/, 'up to 24 lower-case letters, digits and hyphens'),
      actions: list(text),
      cli: block({ executable: text }),
      mcp: block({ executable: text, args: list(text), transport: oneOf(['stdio'] as const) }),
      skill: block({ path: text }),
    }),
  ),
});

export const invalidManifest = (reason: string, suggestion = 'See "Extensions" in docs/reference/use.md.'): UseError =>
  new UseError('use.extension.manifest_invalid', reason, suggestion);

export async function readManifest(root: string): Promise<Manifest> {
  const [declared, ...others] = Object.entries((await parse(root))?.extension ?? {});
  if (!declared || others.length > 0 || !EXTENSION_ID.test(declared[0]))
    throw invalidManifest(`${MANIFEST} must hold one block extension "publisher/name", in lower case.`);
  const [id, { schemaVersion, version, route, actions = [], cli, mcp, skill }] = declared;
  if (!schemaVersion || !version || !route) throw invalidManifest(`${id} needs schema_version, version and route.`);
  if (!cli && !mcp && !skill) throw invalidManifest(`${id} needs a cli, mcp or skill block.`);

  const file = (key: string, given = '', maxBytes = Infinity) => {
    const path = partsOf(given).join('/');
    const stats = statOrNothing(join(root, path));
    if (!stats?.isFile()) throw invalidManifest(`${key} must name a file in the package, and "${given}" is none.`);
    if (stats.size > maxBytes) throw invalidManifest(`${given} is larger than ${maxBytes / 1024} KiB.`);
    return path;
  };
  return {
    id,
    version,
    route,
    actions,
    cli: cli && { executable: file('cli.executable', cli.executable) },
    mcp: mcp && { executable: file('mcp.executable', mcp.executable), args: mcp.args ?? [] },
    skill: skill && { path: file('skill.path', skill.path, MAX_SKILL_BYTES) },
  };
}

async function parse(root: string) {
  try {
    const source = await readDocument(join(root, MANIFEST));
    if (source === undefined) throw new Error(`The package has no ${MANIFEST}.`);
    // A package is given none of the user's variables.
    return parseDocument(MANIFEST, source, readFile, { env: {}, variables: new Map() });
  } catch (error) {
    const { message, suggestion } = A3sError.from(error);
    throw invalidManifest(message, suggestion);
  }
}
