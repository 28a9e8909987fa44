import {
  createPrivateKeyJwtAuth,
  extractWWWAuthenticateParams,
  type OAuthClientInformationMixed,
  type OAuthClientMetadata,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type OAuthTokens,
  UnauthorizedError,
} from '@modelcontextprotocol/client';
import type { McpServerSettings } from './config.ts';
import type { TokenFile } from './tokens.ts';

export interface Account {
  settings: McpServerSettings;
  env: Record<string, string>;
  file: Pick<TokenFile, 'read' | 'update'>;
}

/** A login that the user has asked for. */
export interface Browser {
  redirectUrl: string;
  state: string;
  open(url: URL): void;
}

/** The SDK wants the issuer's exact address, where older servers name another path. `Credentials` checks the origin. */
export const CHECKS_ISSUER = { skipIssuerMetadataValidation: true };

/** Without a `browser` it only uses and refreshes what is saved: nothing is registered or opened unasked. */
export class Credentials implements OAuthClientProvider {
  readonly redirectUrl: string | undefined;
  readonly clientMetadataUrl: string | undefined;
  readonly clientMetadata: OAuthClientMetadata;
  readonly addClientAuthentication: OAuthClientProvider['addClientAuthentication'];
  readonly prepareTokenRequest: OAuthClientProvider['prepareTokenRequest'];
  /** The SDK would print its warnings. */
  readonly sdkLogger = {};
  readonly #account: Account;
  readonly #browser: Browser | undefined;
  #verifier = '';
  #audience = '';
  #discovery: OAuthDiscoveryState | undefined;

  constructor(account: Account, browser?: Browser) {
    const {
      grant,
      scopes,
      clientId = '',
      clientMetadataUrl,
      privateKey,
      signingAlgorithm: alg = 'ES256',
    } = account.settings.oauth ?? {};
    this.#account = account;
    this.#browser = browser;
    this.clientMetadataUrl = clientMetadataUrl;
    // To the SDK, having no address to return to means a grant that needs no person.
    if (grant === 'client_credentials')
      this.prepareTokenRequest = (scope) => new URLSearchParams({ grant_type: grant, ...(scope && { scope }) });
    else if (grant === 'cross_app_access')
      this.prepareTokenRequest = async (scope) =>
        (await import('./cross-app.ts')).crossAppGrant(account, this.#audience, scope);
    else this.redirectUrl = browser?.redirectUrl ?? 'http://127.0.0.1/callback';
    if (privateKey)
      this.addClientAuthentication = createPrivateKeyJwtAuth({ issuer: clientId, subject: clientId, privateKey, alg });
    this.clientMetadata = {
      client_name: 'a3s',
      redirect_uris: this.redirectUrl ? [this.redirectUrl] : [],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
      scope: scopes?.join(' '),
    };
  }

  /** Keeps what a refusal asks for, so that a later login, in any process, asks for it too. */
  noteChallenge(response: Response): void {
    if (response.status !== 401 && response.status !== 403) return;
    const { scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
    const { file } = this.#account;
    const { challenge } = file.read();
    const scopes = [...new Set([challenge?.scope, scope].join(' ').split(' ').filter(Boolean))].slice(-100);
    if (scope || resourceMetadataUrl)
      file.update({
        challenge: { scope: scopes.join(' '), metadataUrl: resourceMetadataUrl?.href ?? challenge?.metadataUrl },
      });
  }

  saveDiscoveryState(discovery: OAuthDiscoveryState): void {
    const { authorizationServerUrl: address, authorizationServerMetadata: metadata } = discovery;
    const issuer = metadata?.issuer ?? address;
    if (new URL(issuer).origin !== new URL(address).origin)
      throw new Error(`Its authorization server, ${address}, claims to be ${issuer}. Tell whoever runs it.`);
    this.#discovery = discovery;
    this.#audience = issuer;
  }

  /** A login's code goes only to the authorization server that the login began with. */
  discoveryState(): OAuthDiscoveryState | undefined {
    return this.#browser && this.#discovery;
  }

  state(): string {
    return this.#browser?.state ?? '';
  }

  clientInformation(): OAuthClientInformationMixed | undefined {
    const { clientId, clientSecret } = this.#account.settings.oauth ?? {};
    const { client } = this.#account.file.read();
    // The saved copy names the authorization server that the secret belongs to.
    if (clientId)
      return { ...(client?.client_id === clientId && client), client_id: clientId, client_secret: clientSecret };
    if (!client && !this.#browser) throw new UnauthorizedError();
    return client;
  }

  saveClientInformation(client: OAuthClientInformationMixed): void {
    const isConfigured = client.client_id === this.#account.settings.oauth?.clientId;
    this.#account.file.update({ client: isConfigured ? { ...client, client_secret: undefined } : client });
  }

  tokens(): OAuthTokens | undefined {
    return this.#account.file.read().tokens;
  }

  saveTokens(tokens: OAuthTokens): void {
    this.#account.file.update({ tokens });
  }

  invalidateCredentials(scope: string): void {
    this.#account.file.update(scope === 'tokens' ? { tokens: undefined } : { tokens: undefined, client: undefined });
  }

  redirectToAuthorization(url: URL): void {
    this.#browser?.open(url);
  }

  saveCodeVerifier(verifier: string): void {
    this.#verifier = verifier;
  }

  codeVerifier(): string {
    return this.#verifier;
  }
}
