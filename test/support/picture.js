// Draws what a terminal emulator shows as SVG, cell by cell.
const SCHEMES = {
  dark: {
    fg: '#d7dae0',
    bg: '#1b1d23',
    palette: ['#1b1d23', '#e06c75', '#98c379', '#e5c07b', '#61afef', '#c678dd', '#56b6c2', '#d7dae0', '#7f848e'],
  },
  light: {
    fg: '#24292f',
    bg: '#ffffff',
    palette: ['#24292f', '#cf222e', '#116329', '#9a6700', '#0969da', '#8250df', '#1b7c83', '#d0d7de', '#6e7781'],
  },
};
const [CELL, LINE, MARGIN] = [8.4, 18, 12];

/** The colour cube and the greys of a terminal with 256 colours. */
function extended(index) {
  const level = (step) => (step % 6 ? 55 + 40 * (step % 6) : 0);
  const cube = [36, 6, 1].map((size) => level(Math.floor((index - 16) / size)));
  return `rgb(${index < 232 ? cube : Array(3).fill(8 + 10 * (index - 232))})`;
}

const asText = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');

export function pictureOf(screen, scheme = 'dark') {
  const { fg, bg, palette } = SCHEMES[scheme];
  const buffer = screen.buffer.active;
  const colour = (isRgb, value, otherwise) =>
    isRgb
      ? `#${value.toString(16).padStart(6, '0')}`
      : value < 0
        ? otherwise
        : value > 15
          ? extended(value)
          : (palette[value] ?? palette[value - 8]);
  const at = (x) => (MARGIN + x * CELL).toFixed(1);
  const box = (x, y, width, fill) =>
    `<rect x="${at(x)}" y="${MARGIN + y * LINE}" width="${width.toFixed(1)}" height="${LINE}" fill="${fill}"/>`;
  const shapes = [];
  for (let y = 0; y < screen.rows; y++) {
    const line = buffer.getLine(buffer.baseY + y);
    const runs = [];
    for (let x = 0; x < screen.cols; x++) {
      const cell = line.getCell(x);
      const colours = [colour(cell.isFgRGB(), cell.getFgColor(), fg), colour(cell.isBgRGB(), cell.getBgColor(), bg)];
      const [ink, paper] = cell.isInverse() ? colours.reverse() : colours;
      if (paper !== bg && cell.getWidth()) shapes.push(box(x, y, cell.getWidth() * CELL + 0.5, paper));
      const text = cell.getChars();
      if (!text.trim()) continue;
      const look = [
        `fill="${ink}"`,
        cell.isBold() && 'font-weight="bold"',
        cell.isItalic() && 'font-style="italic"',
        cell.isDim() && 'opacity=".6"',
        cell.isUnderline() && 'text-decoration="underline"',
      ]
        .filter(Boolean)
        .join(' ');
      // Only ASCII is sure to be one cell wide in the viewer's font.
      const end = text <= '~' ? x + 1 : undefined;
      const last = runs.at(-1);
      if (end && last?.end === x && last.look === look) Object.assign(last, { text: last.text + text, end });
      else runs.push({ x, text, look, end });
    }
    for (const { x, text, look } of runs)
      shapes.push(`<text x="${at(x)}" y="${MARGIN + y * LINE + 14}" ${look}>${asText(text)}</text>`);
  }
  shapes.push(box(buffer.cursorX, buffer.cursorY, 1.5, fg));
  const size = `width="${Math.ceil(screen.cols * CELL + 2 * MARGIN)}" height="${screen.rows * LINE + 2 * MARGIN}"`;
  const font = `font-family="'DejaVu Sans Mono', Menlo, 'Liberation Mono', monospace" font-size="14"`;
  const paper = `<rect ${size} rx="6" fill="${bg}"/>`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${font}>\n<title>A terminal</title>\n${[paper, ...shapes].join('\n')}\n</svg>\n`;
}
