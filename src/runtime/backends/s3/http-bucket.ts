import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { AwsV4Signer } from 'aws4fetch';
import { DomUtils, parseDocument } from 'htmlparser2';
import { digestOf } from '../../base/fs/bytes.ts';
import { send } from '../../base/net/http.ts';
import {
  type Bucket,
  type BucketOptions,
  type Credentials,
  conditionOf,
  isConflict,
  type ListQuery,
  readObject,
  type StoredObject,
  type Write,
} from './bucket.ts';

type Xml = Parameters<typeof DomUtils.getElementsByTagName>[1];

const elements = (name: string, xml: Xml) => DomUtils.getElementsByTagName(name, xml);
const field = (name: string, xml: Xml): string => DomUtils.textContent(elements(name, xml).slice(0, 1));
const xmlOf = async (response: IncomingMessage): Promise<Xml> => parseDocument(await text(response), { xmlMode: true });
/** As a signature spells it. */
const encode = (part: string): string =>
  encodeURIComponent(part).replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);

/** S3 over `node:http`, which unlike `fetch` honours the proxy variables and leaves a compressed object as it is. */
export class HttpBucket implements Bucket {
  readonly #base: string;
  readonly #region: string;
  readonly #credentials: Credentials;
  readonly #signingKeys = new Map<string, ArrayBuffer>();

  constructor({ bucket, endpoint, region, forcePathStyle }: BucketOptions, credentials: Credentials) {
    this.#credentials = credentials;
    this.#region = region ?? credentials.region ?? 'us-east-1';
    const url = new URL(endpoint ?? `https://s3.${this.#region}.amazonaws.com`);
    // AWS's certificate does not cover a bucket with a dot in its name.
    const inPath = forcePathStyle ?? (endpoint !== undefined || bucket.includes('.'));
    const path = url.pathname.replace(/\/$/, '');
    this.#base = inPath ? `${url.origin}${path}/${bucket}` : `${url.protocol}//${bucket}.${url.host}${path}`;
  }

  async get(key: string, signal: AbortSignal, maxBytes?: number): Promise<StoredObject | undefined> {
    const response = await this.#send('GET', pathOf(key), signal);
    return response && readObject(response.headers, response, maxBytes);
  }

  async put(key: string, bytes: Buffer, { expected, attributes }: Write, signal: AbortSignal) {
    const response = await this.#send('PUT', pathOf(key), signal, { ...attributes, ...conditionOf(expected) }, bytes);
    return response && `${response.resume().headers.etag}`;
  }

  async delete(key: string, expected: string | undefined, signal: AbortSignal): Promise<boolean> {
    return Boolean((await this.#send('DELETE', pathOf(key), signal, conditionOf(expected)))?.resume());
  }

  async page({ prefix, shallow, pageSize }: ListQuery, token: string | undefined, signal: AbortSignal) {
    const query = {
      'list-type': 2,
      prefix,
      delimiter: shallow && '/',
      'max-keys': pageSize,
      'continuation-token': token,
    };
    const pairs = Object.entries(query).flatMap(([name, value]) => (value ? `${name}=${encode(`${value}`)}` : []));
    const response = await this.#send('GET', `/?${pairs.join('&')}`, signal);
    const [xml] = response ? elements('ListBucketResult', await xmlOf(response)) : [];
    if (!xml) throw new Error('the answer is not a listing of S3');
    const items = [...elements('CommonPrefixes', xml), ...elements('Contents', xml)].map((item) => ({
      key: field('Key', item) || field('Prefix', item),
      size: Number(field('Size', item)),
      mtime: Date.parse(field('LastModified', item)),
    }));
    return { items, next: field('IsTruncated', xml) === 'true' ? field('NextContinuationToken', xml) : undefined };
  }

  /** Gives `undefined` for a missing key or a condition that failed. */
  async #send(method: string, path: string, signal: AbortSignal, given = {}, body?: Buffer) {
    const { accessKeyId, secretAccessKey, sessionToken } = this.#credentials;
    const url = new URL(this.#base + path);
    const signed = await new AwsV4Signer({
      ...{ accessKeyId, secretAccessKey, sessionToken, method, service: 's3', region: this.#region },
      url: url.href,
      headers: { ...given, 'x-amz-content-sha256': digestOf(body ?? '') },
      cache: this.#signingKeys,
    }).sign();
    const headers = Object.fromEntries(signed.headers);
    const response = await send(url, { method, headers, body, signal, proxyEnv: process.env });
    const { statusCode = 0 } = response;
    if (statusCode < 300) return response;
    const xml = await xmlOf(response);
    const code = field('Code', xml);
    if (isConflict(statusCode, code)) return undefined;
    throw new Error(
      [`HTTP ${statusCode} ${code}`.trim(), field('Message', xml).slice(0, 300)].filter(Boolean).join(': '),
    );
  }
}

const pathOf = (key: string): string => `/${key.split('/').map(encode).join('/')}`;
