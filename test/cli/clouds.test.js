import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { resolveModel } from '../../src/runtime/providers/index.ts';
import { AWS_STREAM, awsAuthorization, awsFrame, createCloud } from '../support/clouds.js';
import { call, failure } from '../support/model.js';
import { describeInOwnNetwork } from '../support/own-network.js';
import { createWorld } from '../support/world.js';

const CLAUDE = 'us.anthropic.claude-sonnet-5-5-v1:0';
const KEYS = {
  accessKeyId: 'AKIDEXAMPLE',
  secretAccessKey: 'secret-of-the-aws-account',
  sessionToken: 'session/token+of=aws',
};
const KEY_ENV = {
  AWS_ACCESS_KEY_ID: KEYS.accessKeyId,
  AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey,
  AWS_SESSION_TOKEN: KEYS.sessionToken,
};
const TOKEN = 'token-that-expires-soon';
const round = [{ calls: [call('read', { file_path: 'a' })] }, 'Read 你好.'];
const later = () => new Date(Date.now() + 3_600_000).toISOString();
const json = (body, headers) => (_, response) =>
  response.writeHead(200, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));

async function expectSigned({ requests }, region) {
  expect(requests).not.toEqual([]);
  for (const request of requests)
    expect(request.headers.authorization).toBe(await awsAuthorization(request, KEYS, region));
}

test.each([
  ['bedrock/x.claude', { AWS_REGION: 'eu-west-1' }, 'https://bedrock-runtime.eu-west-1.amazonaws.com'],
  ['bedrock/openai.gpt-oss', {}, 'https://bedrock-runtime.us-east-1.amazonaws.com/openai/v1'],
  ['vertex/claude-x', {}, 'https://aiplatform.googleapis.com/v1'],
  ['vertex/claude-x', { CLOUD_ML_REGION: 'eu' }, 'https://aiplatform.eu.rep.googleapis.com/v1'],
  ['vertex/gemini-x', { GOOGLE_CLOUD_LOCATION: 'us-east5' }, 'https://us-east5-aiplatform.googleapis.com/v1'],
  ['azure/mine', { AZURE_RESOURCE_NAME: 'acme' }, 'https://acme.openai.azure.com/openai/v1'],
  ['azure/claude-x', { ANTHROPIC_FOUNDRY_RESOURCE: 'acme' }, 'https://acme.services.ai.azure.com/anthropic'],
  [
    'azure/mine',
    { AZURE_OPENAI_ENDPOINT: 'https://a.example/openai/deployments/d/chat/completions?api-version=1' },
    'https://a.example/openai/v1',
  ],
])('the address of %s with %o', async (ref, env, address) => {
  const { config } = await (await createWorld({ env })).agent();
  expect(resolveModel(config, ref).baseUrl).toBe(address);
});

test("Claude Code's cloud model is the default, before a key's", async () => {
  const env = { CLAUDE_CODE_USE_BEDROCK: '1', ANTHROPIC_MODEL: `${CLAUDE}[1m]`, ANTHROPIC_API_KEY: TOKEN };
  const world = await createWorld({ env });
  world.write(world.configPath, '');
  expect((await world.agent()).defaultModel).toBe(`bedrock/${CLAUDE}`);
});

test('a region that would change the host is refused', async () => {
  const { config } = await (await createWorld({ env: { AWS_REGION: 'example.com/' } })).agent();
  expect(() => resolveModel(config, 'bedrock/claude')).toThrow('AWS_REGION must be a name');
});

test("a cloud's credentials do not follow a base_url", async () => {
  const world = await createWorld({
    config: 'providers "azure" { base_url = "$URL" }',
    env: { AZURE_OPENAI_API_KEY: TOKEN },
  });
  await world.send('go', { model: 'azure/m' });
  expect(world.model.requests[0].headers.authorization).toBeUndefined();
});

describeInOwnNetwork(import.meta.url, 'clouds', () => {
  test.each([
    [CLAUDE, 'eu-west-1', `/model/${CLAUDE}/invoke-with-response-stream`],
    [
      'arn:aws:bedrock:ap-south-1:1:application-inference-profile/p',
      'ap-south-1',
      '/model/arn:aws:bedrock:ap-south-1:1:application-inference-profile%2Fp/invoke-with-response-stream',
    ],
    ['openai.gpt-oss-120b-1:0', 'eu-west-1', '/openai/v1/chat/completions'],
  ])("Bedrock's %s is signed as AWS's own signer signs it", async (id, region, url) => {
    const world = await createCloud({
      script: round,
      files: { a: 'é😀' },
      env: { ...KEY_ENV, AWS_REGION: 'eu-west-1' },
    });
    expect(await world.ask(`bedrock/${id}`)).toMatchObject({ code: 0, stdout: 'Read 你好.\n' });
    expect(world.requests.map((request) => request.url)).toEqual([url, url]);
    await expectSigned(world, region);
  });

  test("a profile's credential_process and region are used, and its secret is kept from the model", async () => {
    const world = await createCloud({
      script: round,
      files: { a: KEYS.secretAccessKey },
      env: { AWS_PROFILE: 'work' },
    });
    const printed = {
      Version: 1,
      AccessKeyId: KEYS.accessKeyId,
      SecretAccessKey: KEYS.secretAccessKey,
      SessionToken: KEYS.sessionToken,
    };
    world.write('../keys.json', JSON.stringify(printed));
    world.write(
      `${world.home}/.aws/config`,
      `[default]\r\nregion = us-west-2\r\n[profile work]\r\nregion=ca-central-1\r\ncredential_process = cat ${world.base}/keys.json\r\n`,
    );
    expect((await world.ask(`bedrock/${CLAUDE}`)).code).toBe(0);
    await expectSigned(world, 'ca-central-1');
    expect(world.results()[0]).toContain('[model key hidden');
  });

  test('a role is assumed through STS', async () => {
    const assumed = `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>${KEYS.accessKeyId}</AccessKeyId><SecretAccessKey>${KEYS.secretAccessKey}</SecretAccessKey><SessionToken>${KEYS.sessionToken}</SessionToken><Expiration>${later()}</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`;
    const world = await createCloud({
      routes: { '/': ({ raw }, response) => raw.includes('Action=AssumeRole') && response.end(assumed) },
    });
    world.write(`${world.home}/.aws/config`, '[default]\nrole_arn = arn:aws:iam::1:role/r\nsource_profile = base\n');
    world.write(`${world.home}/.aws/credentials`, '[base]\naws_access_key_id = BASE\naws_secret_access_key = base\n');
    expect(await world.ask(`bedrock/${CLAUDE}`)).toMatchObject({ code: 0 });
    await expectSigned(world, 'us-east-1');
  });

  test("an instance's role is fetched again when Bedrock calls it expired", async () => {
    let fetched = 0;
    const role = json({
      AccessKeyId: KEYS.accessKeyId,
      SecretAccessKey: KEYS.secretAccessKey,
      Token: KEYS.sessionToken,
      Expiration: later(),
    });
    const routes = {
      '/latest/meta-data/iam/security-credentials/role': (...args) => ++fetched && role(...args),
      '/latest/': (_, response) => response.end('role'),
    };
    const world = await createCloud({ routes, script: [failure(403, 'The security token is expired'), 'Fine.'] });
    expect(await world.ask(`bedrock/${CLAUDE}`)).toMatchObject({ code: 0, stdout: 'Fine.\n' });
    expect(fetched).toBe(2);
    await expectSigned(world, 'us-east-1');
  });

  test("a Bedrock API key is a bearer token, and an exception in Bedrock's stream is retried", async () => {
    let tries = 0;
    const throttled = awsFrame(
      { ':message-type': 'exception', ':exception-type': 'throttlingException' },
      { message: 'Too many tokens' },
    );
    const routes = { '/model': (_, response) => tries++ === 0 && response.writeHead(200, AWS_STREAM).end(throttled) };
    const world = await createCloud({ routes, env: { AWS_BEARER_TOKEN_BEDROCK: TOKEN } });
    expect(await world.ask(`bedrock/${CLAUDE}`)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('Too many tokens; retry 1'),
    });
    const [{ headers, body }] = world.requests;
    expect(headers.authorization).toBe(`Bearer ${TOKEN}`);
    expect([body.anthropic_version, body.model, body.stream]).toEqual(['bedrock-2023-05-31', undefined, undefined]);
  });

  test("Vertex takes a machine's token and project", async () => {
    const flavor = { 'metadata-flavor': 'Google' };
    const routes = {
      '/computeMetadata/v1/instance/service-accounts': json({ access_token: TOKEN, expires_in: 3600 }, flavor),
      '/computeMetadata/': (_, response) => response.writeHead(200, flavor).end('acme'),
    };
    const world = await createCloud({ routes, script: round, files: { a: TOKEN } });
    expect(await world.ask('vertex/claude-sonnet-5-5@20260101')).toMatchObject({ code: 0, stdout: 'Read 你好.\n' });
    expect(world.requests[1]).toMatchObject({
      url: '/v1/projects/acme/locations/global/publishers/anthropic/models/claude-sonnet-5-5@20260101:streamRawPredict',
      headers: { authorization: `Bearer ${TOKEN}` },
      body: { anthropic_version: 'vertex-2023-10-16', stream: true },
    });
    expect(world.results()[0]).not.toContain(TOKEN);
  });

  test('Gemini on Vertex takes a credentials file', async () => {
    const world = await createCloud({
      routes: { '/sts': json({ access_token: TOKEN, expires_in: 3600 }) },
      config: 'providers "vertex" { project = "acme" region = "us-east5" }',
    });
    world.write('../subject', 'subject-token');
    const account = {
      type: 'external_account',
      audience: 'pool',
      subject_token_type: 'jwt',
      token_url: `${world.url}/sts`,
      quota_project_id: 'payer',
      credential_source: { file: `${world.base}/subject` },
    };
    world.write(`${world.home}/.config/gcloud/application_default_credentials.json`, JSON.stringify(account));
    expect(await world.ask('vertex/gemini-3.8-flash')).toMatchObject({ code: 0 });
    expect(world.requests[0]).toMatchObject({
      url: '/v1/projects/acme/locations/us-east5/endpoints/openapi/chat/completions',
      headers: { authorization: `Bearer ${TOKEN}`, 'x-goog-user-project': 'payer' },
      body: { model: 'google/gemini-3.8-flash' },
    });
  });

  test.each([
    ['mine', '/openai/v1/responses', { authorization: `Bearer ${TOKEN}` }],
    ['claude-sonnet-5-5', '/anthropic/v1/messages', { 'x-api-key': TOKEN }],
  ])("Azure's deployment %s takes a key", async (id, url, headers) => {
    const world = await createCloud({ env: { AZURE_OPENAI_API_KEY: TOKEN } });
    expect((await world.ask(`azure/${id}`)).code).toBe(0);
    expect(world.requests).toMatchObject([{ url, headers, body: { model: id } }]);
  });

  test("Azure takes the Azure CLI's login, once", async () => {
    const world = await createCloud({ script: round, files: { a: 'alpha' } });
    world.write(
      '../bin/az',
      `#!/bin/sh\necho "$@" >> ${world.base}/asked\necho '{"accessToken":"${TOKEN}","expires_on":${Math.round(Date.now() / 1000) + 3600}}'\n`,
    );
    chmodSync(world.path('../bin/az'), 0o755);
    world.env.PATH = `${world.base}/bin:${world.env.PATH}`;
    expect(await world.ask('azure/mine')).toMatchObject({ code: 0 });
    expect(world.requests[1].headers.authorization).toBe(`Bearer ${TOKEN}`);
    expect(world.read('../asked')).toMatch(/^account get-access-token.*cognitiveservices.azure.com\n$/);
  });

  test("Azure takes a managed identity's token", async () => {
    const token = { access_token: TOKEN, expires_on: String(Math.round(Date.now() / 1000) + 3600), resource: 'r' };
    const world = await createCloud({ routes: { '/identity': json(token) } });
    Object.assign(world.env, {
      AZURE_TOKEN_CREDENTIALS: 'prod',
      IDENTITY_ENDPOINT: `${world.url}/identity`,
      IDENTITY_HEADER: 'h',
    });
    expect(await world.ask('azure/claude-x')).toMatchObject({ code: 0 });
    expect(world.requests[0].headers.authorization).toBe(`Bearer ${TOKEN}`);
  });

  test.each([
    [`bedrock/${CLAUDE}`, 'aws sso login'],
    ['vertex/claude-x', 'gcloud auth application-default login'],
    ['azure/mine', 'az login'],
  ])('%s without a login says how to get one', async (model, command) => {
    const world = await createCloud({ env: { GOOGLE_CLOUD_PROJECT: 'acme', METADATA_SERVER_DETECTION: 'none' } });
    expect(await world.ask(model)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(`no credential.*\n.*${command}`),
    });
    expect(world.requests).toEqual([]);
  });
});
