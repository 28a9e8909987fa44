import { realLocation, statOrNothing } from '../../runtime/base/fs/paths.ts';
import type { Environment } from '../../runtime/base/home.ts';
import { swallow } from '../../runtime/base/logger.ts';
import type { SessionEntry } from '../../runtime/index.ts';
import { openingOf, textIn } from '../../runtime/protocol/index.ts';
import type { ListedSession } from '../../text/summary.ts';
import { claude } from './claude.ts';
import { codex } from './codex.ts';
import { entriesOf } from './entries.ts';
import { readRows, type TranscriptFormat } from './transcript.ts';

/** A session of Claude Code or Codex. Its file is only ever read. */
export interface OtherSession extends ListedSession {
  agent: string;
  countTurns(): Promise<void>;
  entries(): Promise<SessionEntry[]>;
}

/** Those of a folder that have a prompt, newest first. */
export async function otherSessions(folder: string, env: Environment): Promise<OtherSession[]> {
  const workspace = realLocation(folder);
  const sessions: OtherSession[] = [];
  for (const format of [claude, codex]) {
    for (const { sessionId, path } of await format.locate(workspace, env)) {
      const prompt = await firstPrompt(path, format).catch(swallow("read a session's first prompt"));
      if (prompt === undefined) continue;
      const session: OtherSession = {
        sessionId,
        prompt,
        agent: format.agent,
        mtime: statOrNothing(path)?.mtimeMs ?? 0,
        async countTurns() {
          session.turns = (await countPrompts(path, format).catch(swallow("count a session's prompts"))) ?? 0;
        },
        entries: async () => entriesOf(await format.read(readRows(path)), format.agent, workspace),
      };
      sessions.push(session);
    }
  }
  return sessions.sort((a, b) => b.mtime - a.mtime);
}

async function firstPrompt(path: string, { promptIn }: TranscriptFormat): Promise<string | undefined> {
  for await (const row of readRows(path)) {
    const content = promptIn(row);
    if (content) return openingOf(textIn({ content }));
  }
  return undefined;
}

async function countPrompts(path: string, { promptIn }: TranscriptFormat): Promise<number> {
  let count = 0;
  for await (const row of readRows(path)) if (promptIn(row)) count++;
  return count;
}
