import type { Chat } from '../chat.ts';

export async function waive(chat: Chat): Promise<void> {
  chat.print({ kind: 'status', verification: await chat.session.waiveTestRemoval() });
}
