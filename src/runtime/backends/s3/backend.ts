import { mkdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { A3sError } from '../../base/errors.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import type { Home } from '../../base/home.ts';
import type { Integer } from '../../base/integer.ts';
import { anyObject, type Check, choice, count, duration, fields, flag, text } from '../../base/validate.ts';
import { type BucketOptions, checkBucketOptions } from './bucket.ts';

/** A bucket in place of a folder. It is plain JSON, and an `S3WorkspaceBackend` will do as well. */
export interface S3Workspace {
  type?: 's3';
  bucket: string;
  prefix?: string;
  accessKeyId?: string;
  secretAccessKey?: string;
  sessionToken?: string;
  /** AWS by default. */
  endpoint?: string;
  /** `us-east-1` by default. */
  region?: string;
  /** The default where there is an `endpoint`. */
  forcePathStyle?: boolean;
  /** A larger object is not read, searched or changed. 10 MiB by default. */
  maxReadBytes?: Integer;
  /** Turns on `grep`, `glob` and `search`, which list and fetch many objects. */
  searchEnabled?: boolean;
  /** The most objects that one `grep` fetches. 2,000 by default. */
  maxSearchItems?: Integer;
  /** For one request. 60 s by default. */
  timeoutMs?: Integer;
}

export type S3WorkspaceOptions = S3Workspace & Pick<BucketOptions, 'client'>;

const checkFields = fields(
  {
    type: choice(['s3']),
    client: anyObject,
    bucket: text,
    prefix: text,
    accessKeyId: text,
    secretAccessKey: text,
    sessionToken: text,
    endpoint: text,
    region: text,
    forcePathStyle: flag,
    maxReadBytes: count,
    searchEnabled: flag,
    maxSearchItems: count,
    timeoutMs: duration,
  } satisfies Record<keyof S3WorkspaceOptions, Check>,
  ['bucket'],
);

/** The option `workspaceBackend`, checked at once. Printing it shows no credential. */
export class S3WorkspaceBackend {
  readonly bucket: string;
  readonly #options: S3WorkspaceOptions;

  constructor(options: S3WorkspaceOptions) {
    checkFields(options, 'workspaceBackend');
    this.#options = { ...options, prefix: checkBucketOptions('The S3 workspace', options) };
    this.bucket = options.bucket;
  }

  /** The prefix is empty or ends with a slash. */
  static optionsOf(given: S3Workspace): S3WorkspaceOptions {
    return (given instanceof S3WorkspaceBackend ? given : new S3WorkspaceBackend(given)).#options;
  }
}

export const checkWorkspaceBackend: Check = (given) => void S3WorkspaceBackend.optionsOf(given as S3Workspace);

const PLACEHOLDER = /[\\/]buckets[\\/]s3-[\da-f]{24}$/;

/**
 * The folder that a session works in. For a bucket it is an empty one of a3s's own, so that whatever looks at
 * the disk finds nothing, and rules and grants have paths to check.
 */
export function folderFor(
  workspace: string,
  options: { workspaceBackend?: S3Workspace; worktree?: string; verify?: string[]; remoteGit?: object },
  home: Home,
): string {
  const refuse = (message: string, next?: string) => new A3sError('INVALID_ARGUMENT', message, next);
  if (!options.workspaceBackend) {
    if (options.remoteGit)
      throw refuse(
        'remoteGit is for a workspace in a bucket.',
        'Give workspaceBackend too. A folder uses its own git.',
      );
    if (!PLACEHOLDER.test(workspace) && !workspace.startsWith('s3://')) return workspace;
    throw refuse("This session's workspace is a bucket.", 'Give it as the option workspaceBackend.');
  }
  if (options.worktree || options.verify?.length)
    throw refuse('A session on a bucket has no shell, so it takes neither worktree nor verify.');
  const { endpoint, bucket, prefix } = S3WorkspaceBackend.optionsOf(options.workspaceBackend);
  const folder = join(home.data, 'buckets', `s3-${digestOf(JSON.stringify([endpoint, bucket, prefix])).slice(0, 24)}`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return realpathSync.native(folder);
}
