// What is not text stands in a paragraph's text as a mark, such as ⟦footnote 2⟧.
import type { Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import type { Context } from './context.ts';
import { attributeOf, within } from './elements.ts';
import { texOf } from './equation.ts';
import { linkedXml } from './links.ts';
import { EQUATIONS, NOTES, type Piece, textOf } from './pieces.ts';

export const MARK =
  /⟦(?:equation|footnote|endnote|picture|chart|diagram|object|shape|video|audio|ink|symbol|page|column)\b[^⟧]*⟧/g;

/** The Symbol font's letters, from A to Z and from a to z. */
const GREEK = 'ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ';

export interface Graphic {
  type: string;
  /** Its alternative text, or else what best tells it from others. */
  label?: string;
}

/** What a drawing in a document, or a shape on a slide, shows. */
export function graphicOf(parts: Package, element: Element): Graphic {
  const first = (...locals: string[]): Element | undefined => element.all(locals, ['Fallback', 'txbxContent'])[0];
  const properties = first('docPr', 'cNvPr', 'shape');
  const label = properties?.get('descr') || properties?.get('title') || properties?.get('alt') || undefined;
  const embedded = first('OLEObject', 'oleObj');
  if (embedded) return { type: 'object', label: embedded.get('ProgID') ?? embedded.get('progId') };
  if (first('chart')) return { type: 'chart', label };
  if (first('relIds')) {
    const texts = linkedXml(parts, first('relIds'), 'dm')?.all('p').map(textOf) ?? [];
    return { type: 'diagram', label: texts.filter(Boolean).join('; ') || label };
  }
  if (first('videoFile')) return { type: 'video', label };
  if (first('audioFile', 'wavAudioFile')) return { type: 'audio', label };
  if (first('blip', 'imagedata')) return { type: 'picture', label };
  if (within(element, 'contentPart').length > 0) return { type: 'ink' };
  return { type: 'shape', label: first('textpath')?.get('string') ?? label };
}

function nameOf({ parts, noteNumber }: Context, element: Element): string | undefined {
  const { local } = element;
  if (EQUATIONS.includes(local)) return `equation ${texOf(element)}`;
  if (NOTES.includes(local)) return `${local.replace('Reference', '')} ${noteNumber?.(element)}`;
  if (local === 'br') return `${attributeOf(element, 'type')} break`;
  if (local === 'pgNum') return 'page number';
  if (local === 'sym') {
    const [font, code = ''] = [attributeOf(element, 'font'), attributeOf(element, 'char')];
    const letter = font === 'Symbol' ? GREEK[(Number.parseInt(code, 16) & 0xff) - 65] : undefined;
    return `symbol ${letter ?? `${font} ${code}`}`;
  }
  const { type, label } = graphicOf(parts, element);
  // A text box is a node of its own.
  if (type === 'shape' && within(element, 'txbxContent').length > 0) return undefined;
  return label ? `${type} ${label}` : type;
}

export function markOf(context: Context, element: Element): string {
  const name = nameOf(context, element);
  return name ? `⟦${name.replaceAll('⟦', '[[').replaceAll('⟧', ']]').replace(/\s+/g, ' ').trim()}⟧` : '';
}

export const shownOf = (context: Context, piece: Piece): string =>
  piece.kind === 'object' ? markOf(context, piece.element) : piece.text;
