import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { AwsV4Signer } from 'aws4fetch';
import type { Environment } from '../../base/home.ts';
import { transportFor } from '../../base/net/http.ts';
import { hideEverywhere } from '../../config/secrets.ts';
import type { Login } from './login.ts';

/** The library would print its warnings over the chat. */
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

/** Signs with the credentials that the AWS CLI would use. */
export async function awsSigner(env: Environment, region: string, profile?: string): Promise<Login['headers']> {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_SESSION_TOKEN } = env;
  // The library looks only at this process's variables, and a program may have given others.
  const given = !profile &&
    accessKeyId &&
    secretAccessKey && { accessKeyId, secretAccessKey, sessionToken: AWS_SESSION_TOKEN };
  const { agent } = await transportFor(new URL('https://sts.amazonaws.com'), env);
  const chain = defaultProvider({
    profile,
    ignoreCache: true,
    logger: SILENT,
    parentClientConfig: { region },
    clientConfig: { requestHandler: { httpsAgent: agent } },
  });
  return async ({ url, body }) => {
    const credentials = given || (await chain());
    // The user's variables stay theirs: commands that need them outside the sandbox still get them.
    if (!given) hideEverywhere(credentials.secretAccessKey, credentials.sessionToken);
    const request = { url: url.href, method: body ? 'POST' : 'GET', body: body as string | undefined };
    const { headers } = await new AwsV4Signer({ ...credentials, ...request, service: 'bedrock', region }).sign();
    return Object.fromEntries(headers);
  };
}
