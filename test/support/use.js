import { execFile } from 'node:child_process';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { onTestFinished } from 'vitest';
import { listen } from './listen.js';
import { scratchFolder } from './scratch.js';

const A3S = resolve(import.meta.dirname, '../../bin/a3s');

/** A temporary folder that is both HOME and the working folder, with the built `a3s` to run in it. */
export function useWorld(extraEnv = {}) {
  const folder = scratchFolder('a3s-use-');
  const env = { PATH: process.env.PATH, HOME: folder, A3S_DATA_HOME: join(folder, 'data'), ...extraEnv };

  /** Runs `a3s …`. `json` is its output, if that is JSON. */
  const run = (args, more = {}) =>
    new Promise((done) => {
      const options = { cwd: folder, env: { ...env, ...more }, maxBuffer: 2 ** 26 };
      const child = execFile(process.execPath, [A3S, ...args], options, (error, stdout, stderr) =>
        done({ code: error?.code ?? 0, stdout, stderr, json: stdout.startsWith('{') ? JSON.parse(stdout) : undefined }),
      );
      child.stdin.end();
    });

  /** Starts `a3s use mcp serve <route>`. `call` gives `{ data, text, images, error }`; `error.code` is the `use.*` code. */
  async function serve(route, more = {}) {
    const client = new Client({ name: 'test', version: '0' });
    const args = [A3S, 'use', 'mcp', 'serve', route];
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args, cwd: folder, env: { ...env, ...more } }),
    );
    onTestFinished(() => client.close());
    // Having listed them, the client checks each result against its output schema.
    const { tools } = await client.listTools();
    const call = async (name, input = {}, options = {}) => {
      const { content, structuredContent, _meta } = await client.callTool(
        { name, arguments: input },
        undefined,
        options,
      );
      const images = content.filter(({ type }) => type === 'image');
      return { data: structuredContent, text: content[0]?.text, images, error: _meta?.['a3s/error'] };
    };
    return { client, tools, call };
  }
  return { folder, env, run, serve };
}

/** Serves `{ 'file name': bytes }` on loopback. Give its `url` as A3S_USE_MIRROR. */
export async function startMirror(files) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    const body = files[request.url.split('/').at(-1)];
    if (typeof body === 'function') body(response);
    else response.writeHead(body ? 200 : 404).end(body);
  });
  return { url: `http://127.0.0.1:${await listen(server)}`, requests };
}
