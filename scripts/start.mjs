// `npm start`: sets up, then runs a3s in the folder that npm was called from.
import { plainEnv, setUp } from './setup.mjs';

setUp();
process.chdir(process.env.INIT_CWD ?? '.');
const kept = plainEnv();
for (const name of Object.keys(process.env)) if (!(name in kept)) delete process.env[name];
await import('../dist/cli/a3s.cjs');
