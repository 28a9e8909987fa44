import type { Frame, Locator } from 'playwright-core';
import { withTimeout } from '../../runtime/base/async/timeout.ts';

const FRAME_WITHIN_MS = 3000;

type Form = 'text' | 'html';

/**
 * Runs in the page. It writes an element as it is drawn: with its shadow roots and slots in their places, and in place
 * of each frame the content that it is given.
 */
const flatten = new Function(
  'root',
  '{ form, frames, contents }',
  String.raw`
  const isComposite = (element) => element.shadowRoot || element.localName === 'slot' || frames.includes(element);
  const escape = (text) => text.replace(/[&<"]/g, (mark) => '&#' + mark.charCodeAt(0) + ';');
  function write(node) {
    if (node.nodeType === Node.TEXT_NODE) return form === 'html' ? escape(node.data) : node.data.replace(/\s+/g, ' ');
    if (node.nodeType !== Node.ELEMENT_NODE) return '';
    const { display, visibility } = getComputedStyle(node);
    if (frames.includes(node))
      return display === 'none' || visibility === 'hidden' ? '' : '\n' + contents[frames.indexOf(node)] + '\n';
    if (form === 'text' && display === 'none') return '';
    const isPlain = !isComposite(node) && !Array.prototype.some.call(node.querySelectorAll('*'), isComposite);
    if (form === 'html' && isPlain) return node.outerHTML;
    const slotted = node.assignedNodes?.() ?? [];
    const children = slotted.length > 0 ? slotted : [...(node.shadowRoot ?? node).childNodes];
    const inner = isPlain ? (node.innerText ?? node.textContent) : children.map(write).join('');
    if (form === 'text') {
      if (node.localName === 'br') return '\n';
      if (display === 'table-cell') return inner + '\t';
      return /^(inline|contents)/.test(display) ? inner : '\n' + inner + '\n';
    }
    const attributes = [...node.attributes].map(({ name, value }) => ' ' + name + '="' + escape(value) + '"');
    return '<' + node.localName + attributes.join('') + '>' + inner + '</' + node.localName + '>';
  }
  const doctype = form === 'html' && document.doctype ? new XMLSerializer().serializeToString(document.doctype) : '';
  return form === 'html' ? doctype + write(root) : write(root).replace(/\n\s*\n/g, '\n\n').trim();`,
) as (root: unknown, input: object) => string;

/** A frame that has failed to load, or does not answer, is left out. */
async function readFrame(frame: Frame, form: Form) {
  async function read() {
    const [element, content] = await Promise.all([frame.frameElement(), readElement(frame.locator('body'), form)]);
    // Only the page says what its main part is.
    return { element, content: form === 'html' ? content.replace(/<(\/?)(body|main)\b/g, '<$1div') : content };
  }
  if (!frame.url() || frame.url().startsWith('chrome-error:')) return [];
  return withTimeout(FRAME_WITHIN_MS, read).catch(() => []);
}

/** An element's visible text or its HTML, with that of its frames and open shadow roots. */
export async function readElement(locator: Locator, form: Form, options?: { signal: AbortSignal }): Promise<string> {
  await locator.waitFor({ ...options, state: 'attached' });
  const root = await locator.elementHandle();
  const children = (await root.ownerFrame())?.childFrames() ?? [];
  const read = (await Promise.all(children.map((frame) => readFrame(frame, form)))).flat();
  const frames = read.map(({ element }) => element);
  try {
    return await root.evaluate(flatten, { form, frames, contents: read.map(({ content }) => content) });
  } finally {
    for (const handle of [root, ...frames]) handle.dispose().catch(() => {});
  }
}
