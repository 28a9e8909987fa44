/**
 * What the runtime and `a3s use browser relay` say to each other, as lines of JSON. The browser has no network of its
 * own: it asks, and the runtime makes each request under its own rules.
 */

export interface RelayedRequest {
  id: string;
  url: string;
  method: string;
  headers: Record<string, string>;
  body?: string;
}

export interface RelayedResponse {
  status: number;
  headers: { name: string; value: string }[];
  base64: string;
}

export type ToBrowser =
  | { type: 'render'; url: string; timeoutMs: number }
  /** Without a response, the request is refused. */
  | { type: 'answer'; id: string; response?: RelayedResponse };

export type FromBrowser =
  | ({ type: 'request' } & RelayedRequest)
  | { type: 'page'; url: string; html: string; truncated: boolean }
  | { type: 'failure'; message: string };
