import { headOf } from '../../agent/output/truncate.ts';
import type { RunServices } from '../../agent/services.ts';
import type { Answer } from '../../base/async/awaitable.ts';
import { withTimeout } from '../../base/async/timeout.ts';
import { A3sError } from '../../base/errors.ts';
import type { Integer } from '../../base/integer.ts';
import { fields, listOf, text } from '../../base/validate.ts';
import { textIn } from '../../protocol/content.ts';
import { DATA_NOTICE, quoted } from './quote.ts';

const DEFAULT_TIMEOUT_MS = 5000;
const DEFAULT_MAX_BYTES = 8192;

export interface ContextQuery {
  prompt: string;
  sessionId: string;
  workspace: string;
}

export interface ContextItem {
  content: string;
  /** Where it is from, for the model to cite. */
  source?: string;
}

/** Finds what bears on a prompt in a store of the host's own. */
export interface ContextProvider {
  name: string;
  /** Gives the best items first. */
  query(request: ContextQuery, signal: AbortSignal): Answer<ContextItem[]>;
  timeoutMs?: Integer;
  /** How much of its items the model is given for one prompt. */
  maxBytes?: Integer;
}

type Services = Pick<RunServices, 'log' | 'emit' | 'secrets' | 'run' | 'root'>;

const checkItems = listOf(fields({ content: text, source: text }, ['content']));

/** Appends what the providers have for a prompt, but for what the model can still read further up. */
export async function addProvidedContext(services: Services, providers: ContextProvider[], prompt: string) {
  const { log, emit, secrets } = services;
  emit('context_resolving', { providers: providers.map(({ name }) => name) });
  const found = await Promise.all(providers.map((provider) => passagesFrom(provider, services, prompt)));
  const earlier = log.history.messages.filter((each) => each.role === 'user' && each.origin).map(textIn);
  const passages = [...new Set(found.flat().map((each) => secrets.redact(each)))];
  const fresh = passages.filter((passage) => !earlier.some((message) => `${message}\n\n`.includes(`${passage}\n\n`)));
  const body = fresh.join('\n\n');
  if (body) await log.tellModel(`The application found this for the request. ${DATA_NOTICE}\n\n${body}`);
  emit('context_resolved', { total_items: fresh.length, total_tokens: Math.ceil(Buffer.byteLength(body) / 4) });
}

/** Context is a help to a run, and never what makes it fail. */
async function passagesFrom(provider: ContextProvider, services: Services, prompt: string): Promise<string[]> {
  const { log, emit, secrets, run, root } = services;
  const { name, timeoutMs = DEFAULT_TIMEOUT_MS, maxBytes = DEFAULT_MAX_BYTES } = provider;
  try {
    const request = { prompt, sessionId: log.sessionId, workspace: root };
    const items = (await withTimeout(timeoutMs, (signal) => provider.query(request, signal), run.signal)) ?? [];
    checkItems(items, 'items');
    const passages: string[] = [];
    let bytesLeft = maxBytes;
    for (const { content, source } of items as ContextItem[]) {
      if (bytesLeft <= 0) break;
      if (!content.trim()) continue;
      const passage = quoted(`From ${name}${source ? `: ${source}` : ''}`, secrets.redact(content)).toWellFormed();
      const kept = headOf(passage, bytesLeft);
      passages.push(kept === passage ? passage : `${kept}…`);
      bytesLeft -= Buffer.byteLength(passage);
    }
    return passages;
  } catch (error) {
    run.signal.throwIfAborted();
    const message = `The context provider ${name} was passed over: ${A3sError.from(error).explanation}`;
    emit('notice', { level: 'warning', message: secrets.redact(message) });
    return [];
  }
}
