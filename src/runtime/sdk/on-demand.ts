/** What no first frame needs, behind one `import()`: each further one would split the start-up code into more files. */

export { UserConfig } from '../config/user-config.ts';
export { tryModel } from '../providers/trial.ts';
export { summariseSessions } from './session-summaries.ts';
export { copySession, deleteSession, readSession } from './stored-session.ts';
