import type { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { A3sError, systemCode } from '../../base/errors.ts';
import { withLock } from '../../base/fs/lock.ts';
import { tryParseObject } from '../../base/json.ts';
import { swallow } from '../../base/logger.ts';
import { send } from '../../base/net/http.ts';
import { objectOf } from '../../base/validate.ts';
import type { Config } from '../../config/load.ts';
import { isToken, type OsLogin, OsLogins } from '../../config/os-logins.ts';
import { ModelFailure, serverFailure } from '../reply/failure.ts';
import { SIGN_IN } from './gateway.ts';

export const CLIENT_ID = 'a3s-code';
const REFRESH_AHEAD_MS = 2 * 60_000;
const TIMEOUT_MS = 30_000;
const UPLOAD_TIMEOUT_MS = 5 * 60_000;
const MAX_ANSWER_CHARACTERS = 1024 * 1024;

/** The user's account at one A3S OS: its token, kept fresh, and the requests that need it. */
export class OsAccount {
  readonly address: string;
  readonly #config: Config;
  readonly #logins: OsLogins;

  constructor(config: Config, address: string) {
    this.address = address;
    this.#config = config;
    this.#logins = new OsLogins(config.home);
  }

  get login(): OsLogin | undefined {
    return this.#logins.get(this.address);
  }

  /** A token to send now. `refused` is one that the server has just turned down; it comes back if there is no other. */
  async token(refused?: string): Promise<string> {
    const seen = this.#signedIn(this.login);
    const left = (seen.expiresAt ?? Infinity) - Date.now();
    if (seen.accessToken !== refused && left > REFRESH_AHEAD_MS) return seen.accessToken;
    try {
      // A refresh token may be good only once, so of several instances one uses it, and the rest take what it got.
      const renewed = await this.change((login) =>
        login?.accessToken === seen.accessToken ? this.#refresh(login) : login,
      );
      return this.#signedIn(renewed).accessToken;
    } catch (error) {
      if (this.login && seen.accessToken !== refused && left > 0) return seen.accessToken;
      throw error;
    }
  }

  /** Replaces the login by what `next` makes of it, while no other a3s can. */
  change(next: (login?: OsLogin) => OsLogin | undefined | Promise<OsLogin | undefined>): Promise<OsLogin | undefined> {
    const lock = { folder: join(this.#config.home.a3s, '.leases'), name: 'os-auth', timeoutMs: 2 * TIMEOUT_MS };
    return withLock(lock, async () => {
      const before = this.login;
      const after = await next(before);
      if (after !== before) this.#logins.set(this.address, after);
      return after;
    });
  }

  /** Keeps what the gateway lists. A list that cannot be kept is still good to show. */
  async noteModels(listed: NonNullable<OsLogin['models']>): Promise<void> {
    const models = listed.map(({ id, context }) => ({ id, context: Number(context) > 0 ? context : undefined }));
    if (JSON.stringify(models) === JSON.stringify(this.login?.models)) return;
    await this.change((login) => login && { ...login, models }).catch(swallow('save the list of models'));
  }

  /** Trades a code or a refresh token for tokens. */
  async exchange(grant: Record<string, string>, signal?: AbortSignal): Promise<OsLogin> {
    const form = new URLSearchParams({ ...grant, client_id: CLIENT_ID });
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    const answer = await this.#ask(`${this.address}/api/v1/oauth/token`, headers, form.toString(), signal);
    const { access_token: accessToken, refresh_token: refreshToken, expires_in: seconds } = answer;
    if (!isToken(accessToken)) throw new ModelFailure('rejected', `${this.address} answered without a token.`);
    return {
      accessToken,
      refreshToken: isToken(refreshToken) ? refreshToken : grant.refresh_token,
      expiresAt: Number(seconds) > 0 ? Date.now() + Number(seconds) * 1000 : undefined,
    };
  }

  /** Whose token this is, if the server says. */
  async nameFor(token: string, signal?: AbortSignal): Promise<string | undefined> {
    const url = new URL('/api/v1/users/me', this.address).href;
    const user = await this.#ask(url, { authorization: `Bearer ${token}` }, undefined, signal);
    const names = ['displayName', 'display_name', 'name', 'username', 'email'].map((key) => user[key]);
    return names.find((name): name is string => typeof name === 'string' && name !== '')?.slice(0, 200);
  }

  /** Calls the OS's JSON API. A token that it turns down is renewed, once. */
  async request(method: string, path: string, json?: object, signal?: AbortSignal): Promise<Record<string, unknown>> {
    const body = JSON.stringify(json);
    const ask = (token: string) => {
      const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
      return this.#ask(new URL(path, this.address).href, headers, body, signal, method);
    };
    const token = await this.token();
    return ask(token).catch(async (error) => {
      if (!(error instanceof ModelFailure) || error.status !== 401) throw error;
      const renewed = await this.token(token);
      if (renewed === token) throw new ModelFailure('auth', `${this.address} refuses your login.`, SIGN_IN);
      return ask(renewed);
    });
  }

  #signedIn(login: OsLogin | undefined): OsLogin {
    if (login) return login;
    throw new ModelFailure('auth', `You are not signed in to ${this.address}.`, SIGN_IN);
  }

  /** It takes no signal: a refresh that was cut short would lose the new token, and the old one with it. */
  async #refresh(login: OsLogin): Promise<OsLogin> {
    if (!login.refreshToken) return login;
    try {
      return { ...login, ...(await this.exchange({ grant_type: 'refresh_token', refresh_token: login.refreshToken })) };
    } catch (error) {
      if (!(error instanceof ModelFailure) || error.kind === 'transient') throw error;
      throw new ModelFailure('auth', `Your login to ${this.address} has ended: ${error.message}`, SIGN_IN);
    }
  }

  /** No redirect is followed, so what is sent goes nowhere else. */
  async #ask(url: string, headers: Record<string, string>, body?: string, cancel?: AbortSignal, method?: string) {
    const timeout = AbortSignal.timeout(body && body.length > 64 * 1024 ? UPLOAD_TIMEOUT_MS : TIMEOUT_MS);
    const signal = cancel ? AbortSignal.any([timeout, cancel]) : timeout;
    const options = { headers: { ...headers, accept: 'application/json', 'user-agent': 'a3s' }, body, signal, method };
    try {
      return await answerIn(await send(new URL(url), { ...options, proxyEnv: this.#config.env }));
    } catch (error) {
      if (error instanceof A3sError) throw error;
      const cause = timeout.aborted ? 'no answer' : (systemCode(error) ?? A3sError.from(error).message);
      const next = 'Check `os` in your config, and any proxy variables.';
      throw new ModelFailure('transient', `${this.address} cannot be reached (${cause}).`, next);
    }
  }
}

/** The object in a reply, whether or not it is wrapped in `data`. */
async function answerIn(response: IncomingMessage): Promise<Record<string, unknown>> {
  let body = '';
  for await (const chunk of response.setEncoding('utf8')) {
    body += chunk;
    if (body.length > MAX_ANSWER_CHARACTERS) break;
  }
  const { statusCode = 0, headers } = response;
  if (statusCode < 200 || statusCode > 299) throw serverFailure(statusCode, body, headers);
  const answer = body === '' ? {} : tryParseObject(body);
  if (!answer) throw new ModelFailure('rejected', 'the answer is not JSON');
  // The OS may wrap a failure in a success.
  const code = Number(answer.code ?? answer.statusCode);
  if (code >= 400) throw serverFailure(code, body, headers);
  return { ...answer, ...objectOf(answer.data) };
}
