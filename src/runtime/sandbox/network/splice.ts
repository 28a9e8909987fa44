import type { Duplex } from 'node:stream';

/** Joins two connections. Either may end its sending half alone; one that breaks off takes the other with it. */
export function splice(a: Duplex, b: Duplex): void {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const) {
    if (from.destroyed) to.destroy();
    from.on('error', () => to.destroy()).on('close', () => from.readableEnded || to.destroy());
    from.pipe(to);
  }
}
