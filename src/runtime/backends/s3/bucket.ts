import { A3sError } from '../../base/errors.ts';

/** An `S3Client` of the AWS SDK. */
export interface SdkClient {
  send(command: never, options?: never): Promise<unknown>;
}

/** An `AwsClient` of aws4fetch is one. */
export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  region?: string;
}

/** Either a `client`, or the keys. An `S3Client` knows its own endpoint and region. */
export interface BucketOptions extends Partial<Credentials> {
  client?: SdkClient | Credentials;
  bucket: string;
  prefix?: string;
  /** AWS by default. */
  endpoint?: string;
  /** The bucket is named in the path and not in the host. The default where there is an `endpoint`. */
  forcePathStyle?: boolean;
}

export interface StoredObject {
  /** Absent if the object is larger than was asked for. */
  bytes?: Buffer;
  size: number;
  etag: string;
  /** Milliseconds since it was written, in whole seconds of the server's clock. */
  age: number;
  /** `content-type`, `x-amz-meta-*` and the others that a rewrite should keep. */
  attributes: Record<string, string>;
}

export interface Listed {
  /** A folder's ends with a slash. */
  key: string;
  size: number;
  mtime: number;
}

export interface ListQuery {
  prefix: string;
  /** Gives the folders in `prefix`, and not what is in them. */
  shallow?: boolean;
  pageSize?: number;
}

export interface Write {
  /** The ETag that the object must have, or `null` if there must be none. */
  expected?: string | null;
  attributes?: Record<string, string>;
}

/** The four requests that a3s makes of S3. */
export interface Bucket {
  get(key: string, signal: AbortSignal, maxBytes?: number): Promise<StoredObject | undefined>;
  /** Gives the new ETag, or `undefined` if the object was not as expected. */
  put(key: string, bytes: Buffer, write: Write, signal: AbortSignal): Promise<string | undefined>;
  /** False if the object was not as expected. */
  delete(key: string, expected: string | undefined, signal: AbortSignal): Promise<boolean>;
  page(query: ListQuery, token: string | undefined, signal: AbortSignal): Promise<{ items: Listed[]; next?: string }>;
}

/** 409 is a race between two conditional writes, and a missing key fails `If-Match` with 404. */
export const isConflict = (status: number | undefined, code: string): boolean =>
  status === 412 || code === 'ConditionalRequestConflict' || code === 'NoSuchKey';

const KEPT =
  /^(content-(type|encoding|language|disposition)|cache-control|x-amz-(meta-.*|storage-class|server-side-encryption(-aws-kms-key-id)?))$/;

function describeObject(headers: Record<string, unknown>): StoredObject {
  return {
    size: Number(headers['content-length'] ?? 0),
    etag: `${headers.etag}`,
    age: (Date.parse(`${headers.date}`) || Date.now()) - Date.parse(`${headers['last-modified']}`),
    attributes: Object.fromEntries(
      Object.entries(headers).flatMap(([name, value]) => (KEPT.test(name) ? [[name, `${value}`]] : [])),
    ),
  };
}

/** Stops reading once there is more than `maxBytes`. */
export async function readObject(
  headers: Record<string, unknown>,
  body: AsyncIterable<Buffer>,
  maxBytes = Infinity,
): Promise<StoredObject> {
  const object = describeObject(headers);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (Math.max(size, object.size) > maxBytes) return { ...object, size: Math.max(size, object.size) };
    chunks.push(chunk);
  }
  return { ...object, size, bytes: Buffer.concat(chunks) };
}

export const conditionOf = (expected: Write['expected']): Record<string, string> =>
  expected === undefined ? {} : expected === null ? { 'if-none-match': '*' } : { 'if-match': expected };

/** Checks the options, and gives the prefix as a folder. */
export function checkBucketOptions(owner: string, options: BucketOptions): string {
  const { client, bucket, prefix = '', endpoint, region } = options ?? {};
  const refuse = (problem: string, next?: string) =>
    new A3sError('INVALID_ARGUMENT', `${owner} needs ${problem}.`, next);
  if (typeof bucket !== 'string' || !/^\w[\w.-]{1,254}$/.test(bucket)) throw refuse('the name of a bucket');
  const folders = typeof prefix === 'string' ? prefix.split('/').filter(Boolean) : ['.'];
  if (folders.some((each) => /^\.\.?$/.test(each))) throw refuse('a prefix that is text, without . or .. as a folder');
  if (endpoint !== undefined && !(/^https?:\/\/[^@]*$/.test(endpoint) && URL.canParse(endpoint)))
    throw refuse('an endpoint that starts with http:// or https://, without a password');
  if (region !== undefined && !/^[\w-]+$/.test(region)) throw refuse('a region such as us-east-1');
  const { accessKeyId, secretAccessKey } = (client ?? options) as Partial<Credentials>;
  if (!isSdkClient(client) && !(accessKeyId && secretAccessKey))
    throw refuse('credentials', 'Give an access key id and its secret, or a client of the AWS SDK or aws4fetch.');
  return folders.map((each) => `${each}/`).join('');
}

const isSdkClient = (client: BucketOptions['client']): client is SdkClient =>
  typeof (client as SdkClient | undefined)?.send === 'function';

export async function openBucket(options: BucketOptions): Promise<Bucket> {
  const { client, bucket } = options;
  if (isSdkClient(client)) return new (await import('./sdk-bucket.ts')).SdkBucket(client, bucket);
  return new (await import('./http-bucket.ts')).HttpBucket(options, client ?? (options as Credentials));
}

/** `send` makes one request, under whatever deadline its caller keeps. */
export async function* listAll(
  query: ListQuery,
  send: <T>(request: (bucket: Bucket, signal: AbortSignal) => Promise<T>) => Promise<T>,
): AsyncGenerator<Listed> {
  let token: string | undefined;
  do {
    const { items, next } = await send((bucket, signal) => bucket.page(query, token, signal));
    yield* items;
    token = next;
  } while (token);
}

const AT_ONCE = 16;

/** `Promise.all`, with few enough requests at once for any server. */
export async function inParallel<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  let next = 0;
  const worker = async () => {
    try {
      for (let index = next++; index < items.length; index = next++) results[index] = await work(items[index] as T);
    } finally {
      next = items.length;
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, worker));
  return results;
}
