import { once } from 'node:events';
import { serve } from '../../hosts/bridge/server.ts';
import { reportIfInternal } from '../../runtime/base/diagnostics/index.ts';

/** `a3s bridge`. Standard output holds frames and nothing else, whatever `--output` says. */
export async function bridge(): Promise<void> {
  const { stdin, stdout, stderr } = process;
  if (stdin.isTTY)
    stderr.write('This is the program behind the Python and Go SDKs. It reads JSON lines; Ctrl+D ends it.\n');
  // Ctrl+C reaches the client's whole process group, and what it means is for the client to say.
  else process.on('SIGINT', () => {});
  const stopped = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGHUP'), once(stdout, 'error')]);
  const status = await serve(stdin, stdout, stopped).then(
    () => 0,
    (error) => {
      stderr.write(`a3s bridge: ${reportIfInternal(error, 'the bridge').explanation}\n`);
      return 2;
    },
  );
  // Waiting for a client that no longer reads would keep the bridge alive.
  process.exit(status);
}
