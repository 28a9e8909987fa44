import type { SessionLog } from '../../agent/log/log.ts';
import { textIn } from '../../protocol/content.ts';
import type { Message } from '../../protocol/messages.ts';

/** The conversation in the form of Claude Code's transcripts, which Stop hooks read. */
export function transcriptOf({ history, sessionId }: SessionLog): string {
  return history.messages
    .map((each) => {
      const role = each.role === 'assistant' ? 'assistant' : 'user';
      const isMeta = each.role === 'user' && each.origin === 'host' ? true : undefined;
      return `${JSON.stringify({ type: role, sessionId, isMeta, message: { role, content: contentOf(each) } })}\n`;
    })
    .join('');
}

function contentOf(message: Message): unknown {
  if (message.role === 'user') return textIn(message);
  if (message.role === 'tool')
    return [{ type: 'tool_result', tool_use_id: message.callId, content: textIn(message), is_error: !!message.error }];
  return message.content.flatMap((part): object[] => {
    if (part.type === 'tool_call') return [{ type: 'tool_use', id: part.id, name: part.name, input: part.args }];
    return part.type === 'text' ? [{ type: 'text', text: part.text }] : [];
  });
}
