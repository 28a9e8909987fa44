import type * as Net from 'node:net';

/**
 * Runs inside the sandbox, from its own source text, so it must refer to nothing outside itself. It
 * carries visitors to the sandbox's servers, and always dials out: a3s never connects to
 * a socket whose path a command could have swapped for a symlink (TOCTOU).
 */
export function relay(net: typeof Net, folder: string): void {
  const open = () => net.connect({ path: `${folder}/ports`, allowHalfOpen: true });
  const join = (a: Net.Socket, b: Net.Socket) => {
    a.on('error', () => b.destroy()).pipe(b);
    b.on('error', () => a.destroy()).pipe(a);
  };
  let text = '';
  const control = open().on('end', () => process.exit());
  control.write('0'.repeat(8));
  control.on('data', (chunk) => {
    const lines = (text + chunk).split('\n');
    text = lines.pop() ?? '';
    for (const [ticket = '', host, port] of lines.map((line) => line.split(' '))) {
      const outside = open();
      outside.write(ticket);
      join(outside, net.connect({ host, port: Number(port), allowHalfOpen: true }));
    }
  });
}
