// esbuild plugins that complete Ink's support of the kitty keyboard protocol.
import { resolve } from 'node:path';
import { patch, replaceRequired } from './patches.mjs';

export const kittyKeys = [
  patch('read every kitty key', /ink[\\/]build[\\/]parse-keypress\.js$/, (source) => {
    const prelude = `import { normalizeKittyKey } from ${JSON.stringify(resolve('src/tui/screen/kitty.ts'))};`;
    return prelude + replaceRequired(source, 'parseKittyKeypress(s);', 'parseKittyKeypress(normalizeKittyKey(s));');
  }),
  // Over SSH the answer can take longer than 200 ms. Nothing waits for it, and unmounting clears the timer.
  patch("accept a late answer to Ink's kitty query", /ink[\\/]build[\\/]ink\.js$/, (source) =>
    replaceRequired(source, '}, 200);', '}, 60_000).unref();'),
  ),
];
