import { GoogleAuth } from 'google-auth-library';
import type { Environment } from '../../base/home.ts';
import { swallow } from '../../base/logger.ts';
import { prepareTls } from '../../base/net/tls-trust.ts';
import { hideEverywhere } from '../../config/secrets.ts';
import { ModelFailure } from '../reply/failure.ts';
import type { Login } from './login.ts';

async function applicationDefault(env: Environment, projectId?: string): Promise<GoogleAuth> {
  await prepareTls();
  const scopes = 'https://www.googleapis.com/auth/cloud-platform';
  return new GoogleAuth({ scopes, projectId, keyFilename: env.GOOGLE_APPLICATION_CREDENTIALS || undefined });
}

/** Google's Application Default Credentials. The library renews a token before it expires. */
export async function googleTokens(env: Environment): Promise<Login['headers']> {
  // A token needs no project, and with none the library would run gcloud and ask the metadata server for one.
  const client = await (await applicationDefault(env, 'unused')).getClient();
  return async () => {
    const headers = Object.fromEntries(await client.getRequestHeaders());
    hideEverywhere(headers.authorization?.replace(/^Bearer /, ''));
    return headers;
  };
}

/** That of the credentials, of gcloud or of the machine. */
export async function googleProject(env: Environment): Promise<string> {
  const project = await (await applicationDefault(env)).getProjectId().catch(swallow('find the Google Cloud project'));
  if (project) return project;
  const next = 'Set GOOGLE_CLOUD_PROJECT, or `project` in providers "vertex" { … }.';
  throw new ModelFailure('auth', 'no Google Cloud project is chosen', next);
}
