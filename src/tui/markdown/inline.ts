import { Lexer, type Token } from 'marked';
import { expandTabs, widthOf, wrap } from '../../text/measure.ts';
import { style } from '../../text/style.ts';

/** Stands for a space inside code while a line is wrapped, so that no break is added to a command. */
const GLUE = '\ue0ff';
/** Inline parsing is quadratic on some input, and a line this long is not prose. */
const MAX_PARSED_LENGTH = 10_000;
const MAY_HAVE_MARKUP = /[*_`~[<\\]/;

export function renderInline(text: string): string {
  return render(text).replaceAll(GLUE, ' ');
}

/** Wraps prose under a hanging prefix. A line with code wider than the screen is left for the terminal to wrap. */
export function renderWrapped(
  text: string,
  width: number,
  prefix = '',
  hanging = prefix,
  paint = (row: string) => row,
): string[] {
  const available = width - widthOf(prefix);
  const rendered = paint(render(expandTabs(text)));
  const unbreakable =
    text.length > MAX_PARSED_LENGTH ||
    rendered.split(' ').some((word) => /\ue0ff|:\/\//.test(word) && widthOf(word) > available);
  return (unbreakable ? [rendered] : wrap(rendered, available)).map(
    (row, n) => (n === 0 ? prefix : hanging) + row.replaceAll(GLUE, ' '),
  );
}

function render(text: string): string {
  return text.length > MAX_PARSED_LENGTH || !MAY_HAVE_MARKUP.test(text) ? text : renderTokens(Lexer.lexInline(text));
}

function renderTokens(tokens: Token[] = []): string {
  return tokens.map(renderToken).join('');
}

function renderToken(token: Token): string {
  switch (token.type) {
    case 'strong':
      return style.strong(renderTokens(token.tokens));
    case 'em':
      return style.emphasis(renderTokens(token.tokens));
    case 'del':
      return token.raw.startsWith('~~') ? style.struck(renderTokens(token.tokens)) : token.raw;
    case 'codespan':
      return style.accent(token.text.replaceAll(' ', GLUE));
    case 'link':
    case 'image':
      // The address is always shown, so that a label cannot disguise it.
      return token.raw.includes('](') && token.text !== token.href
        ? `${renderTokens(token.tokens)} (${style.link(token.href)})`
        : token.text;
    case 'escape':
      return token.text;
    default:
      return token.raw;
  }
}
