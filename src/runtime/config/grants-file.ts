import { join } from 'node:path';
import { parseDocument, readDocument } from './document.ts';
import type { Config } from './load.ts';
import { block, list, number, text } from './readers.ts';
import { TrustStore } from './trust.ts';

const readGrants = block({ version: number('1', (value) => value === 1), grants: list(text) });

export const grantsPath = (workspace: string): string => join(workspace, '.a3s', 'permissions.acl');

/** A project's saved grants. They are trusted if a3s wrote them for this user, or the user has said so. */
export async function readGrantsFile(workspace: string, { home, trustsAll }: Pick<Config, 'home' | 'trustsAll'>) {
  const path = grantsPath(workspace);
  const content = await readDocument(path);
  if (content === undefined) return undefined;
  const { grants = [] } = parseDocument(path, content, readGrants, { env: {}, variables: new Map() }) ?? {};
  return {
    path,
    text: content,
    grants,
    trusted: trustsAll || grants.length === 0 || new TrustStore(home).has(path, content),
  };
}
