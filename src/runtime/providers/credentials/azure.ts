import { DefaultAzureCredential, getBearerTokenProvider } from '@azure/identity';
import { prepareTls } from '../../base/net/tls-trust.ts';
import { hideEverywhere } from '../../config/secrets.ts';
import type { Login } from './login.ts';

/** Microsoft Entra ID: a service principal, a managed identity or `az login`. The library renews a token before it expires. */
export async function entraTokens(): Promise<Login['headers']> {
  await prepareTls();
  const nextToken = getBearerTokenProvider(
    new DefaultAzureCredential(),
    'https://cognitiveservices.azure.com/.default',
  );
  return async () => {
    const token = await nextToken().catch((error: Error) => {
      // It has a paragraph for each of seven ways that were tried.
      throw error.name === 'AggregateAuthenticationError' ? new Error('no Azure login was found') : error;
    });
    hideEverywhere(token);
    return { authorization: `Bearer ${token}` };
  };
}
