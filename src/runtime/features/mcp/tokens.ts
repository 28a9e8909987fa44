import { join } from 'node:path';
import type { OAuthClientInformationMixed, OAuthTokens } from '@modelcontextprotocol/client';
import { hideCredentialsIn } from '../../base/diagnostics/redact.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import { PrivateFile } from '../../base/fs/private-file.ts';
import type { Home } from '../../base/home.ts';

export interface Login {
  client?: OAuthClientInformationMixed;
  tokens?: OAuthTokens;
  /** What the server last asked for, in refusing a request. */
  challenge?: { scope?: string; metadataUrl?: string };
}

/** One server's login, in a3s's state folder, which the sandbox hides. Another address never gets it. */
export class TokenFile extends PrivateFile<Login> {
  constructor(home: Home, name: string, url = '') {
    super(join(home.state, 'mcp-auth', `${digestOf(`${name}\n${url}`)}.json`));
  }

  override read(): Login {
    const login = super.read();
    hideCredentialsIn(login);
    return login;
  }
}
