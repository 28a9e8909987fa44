import { parentPort } from 'node:worker_threads';
import { getDocumentProxy } from 'unpdf';

export type PdfMessage = { title: string } | { page: string } | { error: string } | { done: true };

const post = (message: PdfMessage) => parentPort?.postMessage(message);

// Pages are sent one by one, so that those already read survive when the thread is ended.
parentPort?.on('message', async (bytes: Uint8Array) => {
  try {
    const pdf = await getDocumentProxy(bytes, { verbosity: 0 });
    post({ title: String(((await pdf.getMetadata()).info as { Title?: string }).Title ?? '') });
    for (let number = 1; number <= pdf.numPages; number++) {
      const page = await pdf.getPage(number);
      const { items } = await page.getTextContent();
      post({ page: items.map((item) => ('str' in item ? item.str + (item.hasEOL ? '\n' : '') : '')).join('') });
      page.cleanup();
    }
    await pdf.loadingTask.destroy();
    post({ done: true });
  } catch (error) {
    post({ error: (error as Error).message });
  }
});
