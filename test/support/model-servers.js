// Real model servers on the loopback. Each has one thread and a home of its own, and gives its address and `stop`.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, vi } from 'vitest';
import { freePort } from './programs.js';

const HOST = '127.0.0.1';
const ONE_THREAD = { OMP_NUM_THREADS: '1', MKL_NUM_THREADS: '1' };

async function serve(program, healthPath, prepare) {
  const [home, port] = [mkdtempSync(join(tmpdir(), 'a3s-server-')), await freePort()];
  const { args, env: own } = prepare(home, port);
  const env = { HOME: home, ...ONE_THREAD, ...own };
  const child = spawn(program, args.map(String), { cwd: home, env, stdio: 'ignore', detached: true });
  const exited = once(child, 'exit');
  const stop = async () => {
    // Ollama runs a model in a child of its own.
    if (child.exitCode === null) process.kill(-child.pid, 'SIGKILL');
    await exited;
    rmSync(home, { recursive: true });
  };
  const url = `http://${HOST}:${port}`;
  const isUp = async () => expect((await fetch(url + healthPath)).status).toBe(200);
  await vi
    .waitFor(isUp, { timeout: 240_000, interval: 200 })
    .catch((error) => stop().then(() => Promise.reject(error)));
  return { url, stop, home, env };
}

export const startLlama = (program, weights, window, ...flags) =>
  serve(program, '/health', (_, port) => ({
    args: [
      '-m',
      weights,
      '--host',
      HOST,
      '--port',
      port,
      '-c',
      window,
      ...'--jinja -np 1 -t 1 --temp 0 --offline'.split(' '),
      ...flags,
    ],
  }));

/** Ollama does not read a Jinja template. This is Granite's in Go's syntax, with the wording that it was trained on. */
function graniteTemplate(weights) {
  const jinja = readFileSync(weights.replace(/gguf$/, 'jinja'), 'utf8');
  const wording = (name) => JSON.parse(`"${jinja.match(new RegExp(`tools_system_message_${name} = '(.*?)' *%}`))[1]}"`);
  return `<|start_of_role|>system<|end_of_role|>{{ .System }}
{{- if .Tools }}

${wording('prefix')}
{{- range .Tools }}
{{ json . }}
{{- end }}${wording('suffix')}{{ end }}<|end_of_text|>
{{ range .Messages }}
{{- if eq .Role "tool" }}<|start_of_role|>user<|end_of_role|>
<tool_response>
{{ .Content }}
</tool_response><|end_of_text|>
{{ else if ne .Role "system" }}<|start_of_role|>{{ .Role }}<|end_of_role|>{{ .Content }}
{{- if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ json .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}<|end_of_text|>
{{ end }}
{{- end }}<|start_of_role|>assistant<|end_of_role|>`;
}

export async function startOllama(program, weights) {
  const server = await serve(program, '/api/version', (_, port) => ({
    args: ['serve'],
    env: { OLLAMA_HOST: `${HOST}:${port}`, OLLAMA_NO_CLOUD: '1' },
  }));
  const { home, env } = server;
  const parameters = ['num_thread 1', 'temperature 0', 'repeat_penalty 1'].map((each) => `PARAMETER ${each}`);
  const lines = [`FROM ${weights}`, `TEMPLATE """${graniteTemplate(weights)}"""`, ...parameters];
  writeFileSync(join(home, 'Modelfile'), lines.join('\n'));
  await promisify(execFile)(program, ['create', 'granite'], { cwd: home, env }).catch((error) =>
    server.stop().then(() => Promise.reject(error)),
  );
  return server;
}

/** It translates each protocol to the Chat Completions of `upstream`. */
export const startLiteLlm = (program, upstream, key) =>
  serve(program, '/health/liveliness', (home, port) => {
    const litellm_params = { model: 'hosted_vllm/granite', api_base: `${upstream}/v1` };
    const config = { model_list: [{ model_name: 'local', litellm_params }], general_settings: { master_key: key } };
    writeFileSync(join(home, 'config.yaml'), JSON.stringify(config));
    return {
      args: ['--config', 'config.yaml', '--host', HOST, '--port', port],
      env: {
        LITELLM_LOCAL_MODEL_COST_MAP: 'True',
        LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: 'True',
        LITELLM_LOCAL_BLOG_POSTS: 'True',
      },
    };
  });
