import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { A3sError, systemCode } from '../../base/errors.ts';
import {
  type Bucket,
  conditionOf,
  isConflict,
  type ListQuery,
  readObject,
  type SdkClient,
  type StoredObject,
  type Write,
} from './bucket.ts';

const PACKAGE = '@aws-sdk/client-s3';

type Headers = Record<string, string>;
type Handler = (args: { request: { headers: Headers } }) => Promise<{ response: { headers: Headers } }>;
type Commands = Record<
  `${'GetObject' | 'PutObject' | 'DeleteObject' | 'ListObjectsV2'}Command`,
  new (
    input: object,
  ) => { middlewareStack: { add(middleware: (next: Handler) => Handler, at: object): void } }
>;

interface Output {
  Body: AsyncIterable<Buffer>;
  Contents?: { Key: string; Size: number; LastModified: Date }[];
  CommonPrefixes?: { Prefix: string }[];
  NextContinuationToken?: string;
}

/** The SDK is the application's own. It lies beside this package, or beside the program if this package is linked. */
function loadCommands(): Commands {
  for (const from of [import.meta.url, resolve(process.argv[1] ?? 'program')]) {
    try {
      return createRequire(from)(PACKAGE);
    } catch (error) {
      if (systemCode(error) !== 'MODULE_NOT_FOUND') throw error;
    }
  }
  const next = 'Install it beside a3s-code, or give the keys in place of the client.';
  throw new A3sError('INVALID_ARGUMENT', `An S3Client was given, but ${PACKAGE} cannot be found.`, next);
}

/** S3 through the user's `S3Client`, with its credentials, retries and middleware. */
export class SdkBucket implements Bucket {
  readonly #commands = loadCommands();
  readonly #client: SdkClient;
  readonly #name: string;

  constructor(client: SdkClient, name: string) {
    this.#client = client;
    this.#name = name;
  }

  async get(Key: string, signal: AbortSignal, maxBytes?: number): Promise<StoredObject | undefined> {
    const answer = await this.#send('GetObjectCommand', { Key }, signal);
    return answer && readObject(answer.headers, answer.Body, maxBytes);
  }

  async put(Key: string, Body: Buffer, { expected, attributes }: Write, signal: AbortSignal) {
    const headers = { ...attributes, ...conditionOf(expected) };
    return (await this.#send('PutObjectCommand', { Key, Body }, signal, headers))?.headers.etag;
  }

  async delete(Key: string, expected: string | undefined, signal: AbortSignal): Promise<boolean> {
    return Boolean(await this.#send('DeleteObjectCommand', { Key }, signal, conditionOf(expected)));
  }

  async page({ prefix, shallow, pageSize }: ListQuery, token: string | undefined, signal: AbortSignal) {
    const input = { Prefix: prefix, Delimiter: shallow ? '/' : undefined, MaxKeys: pageSize, ContinuationToken: token };
    const {
      CommonPrefixes = [],
      Contents = [],
      NextContinuationToken,
    } = (await this.#send('ListObjectsV2Command', input, signal)) ?? {};
    const items = [
      ...CommonPrefixes.map(({ Prefix }) => ({ key: Prefix, size: 0, mtime: 0 })),
      ...Contents.map(({ Key, Size, LastModified }) => ({ key: Key, size: Size, mtime: LastModified.getTime() })),
    ];
    return { items, next: NextContinuationToken };
  }

  /** Conditions go as headers: an older SDK would drop an `IfMatch` that it does not know, and overwrite. */
  async #send(name: keyof Commands, input: object, abortSignal: AbortSignal, given: Headers = {}) {
    const command = new this.#commands[name]({ Bucket: this.#name, ...input });
    let headers: Headers = {};
    const passHeaders =
      (next: Handler): Handler =>
      async (args) => {
        Object.assign(args.request.headers, given);
        const result = await next(args);
        headers = result.response.headers;
        return result;
      };
    command.middlewareStack.add(passHeaders, { step: 'build' });
    try {
      const output = (await this.#client.send(command as never, { abortSignal } as never)) as Output;
      return { ...output, headers };
    } catch (error) {
      const { name: code, $metadata } = error as Error & { $metadata?: { httpStatusCode?: number } };
      if (isConflict($metadata?.httpStatusCode, code)) return undefined;
      throw error;
    }
  }
}
