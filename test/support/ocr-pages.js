// Pages of known text as SVG, and how well a reading matches them.
import leven from 'leven';

export const A4 = { width: 2480, height: 3508 };
const MARGIN = 250;
const GUTTER = 110;
const HAN = /[\u3000-\u9fff\uff00-\uffef]/;

/** Breaks text into lines of at most `ems`, given the usual width of a Latin character in ems. */
function wrap(text, ems, latin) {
  const widthOf = (piece) => [...piece].reduce((sum, each) => sum + (HAN.test(each) ? 1 : latin), 0);
  const lines = [''];
  for (const word of text.match(/[!-~]+ *|.[，。；：、]? */gu)) {
    if (widthOf(lines.at(-1) + word) > ems) lines.push('');
    lines[lines.length - 1] += word;
  }
  return lines.map((line) => line.trim());
}

/** An A4 page at 300 dpi, filled with as much of `text` as fits, and the lines on it in reading order. */
export function a4Page({ text, font, points = 11, columns = 1, latin = 0.5, title }) {
  const size = (points * 300) / 72;
  const width = (A4.width - 2 * MARGIN - GUTTER * (columns - 1)) / columns;
  const top = MARGIN + (title ? 4 * size : 0);
  const rows = Math.floor((A4.height - MARGIN - top) / (1.4 * size));
  const lines = wrap(text, width / size, latin).slice(0, rows * columns);
  const perColumn = Math.ceil(lines.length / columns);
  const draw = (line, place) => `<text ${place}>${line.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</text>`;
  const body = lines.map((line, index) => {
    const x = MARGIN + Math.floor(index / perColumn) * (width + GUTTER);
    return draw(line, `x="${x}" y="${top + (index % perColumn) * 1.4 * size}"`);
  });
  if (title) body.push(draw(title, `x="50%" y="${MARGIN}" text-anchor="middle" font-size="${1.7 * size}"`));
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${A4.width}" height="${A4.height}" font-family="${font}" font-size="${size}"><rect width="100%" height="100%" fill="white"/>${body.join('')}</svg>`;
  return { svg: Buffer.from(svg), text: [...(title ? [title] : []), ...lines].join('\n') };
}

/** A PDF as a scanner writes it: each page is one JPEG, at 144 dpi. */
export function scannedPdf(pages) {
  const stream = (entries, data) => `<<${entries}/Length ${data.length}>>stream\n${data}\nendstream`;
  const objects = [
    '<</Type/Catalog/Pages 2 0 R>>',
    `<</Type/Pages/Count ${pages.length}/Kids[${pages.map((_, n) => `${3 + 3 * n} 0 R`).join(' ')}]>>`,
    ...pages.flatMap(({ jpeg, width, height, rotate }, n) => [
      `<</Type/Page/Parent 2 0 R/MediaBox[0 0 ${width / 2} ${height / 2}]/Rotate ${rotate}/Contents ${4 + 3 * n} 0 R/Resources<</XObject<</I ${5 + 3 * n} 0 R>>>>>>`,
      stream('', `${width / 2} 0 0 ${height / 2} 0 0 cm /I Do`),
      stream(
        `/Subtype/Image/Width ${width}/Height ${height}/ColorSpace/DeviceRGB/BitsPerComponent 8/Filter/DCTDecode`,
        jpeg.toString('latin1'),
      ),
    ]),
  ];
  const body = objects.map((each, n) => `${n + 1} 0 obj\n${each}\nendobj\n`).join('');
  return Buffer.from(`%PDF-1.4\n${body}trailer<</Root 1 0 R>>\n%%EOF`, 'latin1');
}

/** The share of characters that are right, by edit distance. Spaces, line breaks, case and order all count. */
export const accuracy = (read, truth) => 1 - leven(read, truth) / truth.length;

export const ENGLISH = [
  'The harbour authority met on 14 March 2024 to review a difficult winter. Three storms had closed the northern quay for',
  'eleven days in all, and freight fell by 6.8% against the year before. Ms. Okafor, who chairs the board, asked why the',
  'new fog signal (ordered in July) was still in its crate; nobody could say. "We paid $42,750 for it," she said, "and I',
  'would like to hear it once before I retire." Dredging will begin in May, if the survey finds no wrecks or cables. The',
  'ferry to Little Quarry Island keeps its 7:45 sailing, but the evening boat now leaves an hour earlier. Fishermen',
  'objected that the ice plant shuts just as they land their catch, so it will stay open until midnight on a six-week',
  "trial. Next year's budget sets aside money for lighting, two mobile cranes and a public walkway along the old sea",
  'wall. Visitors often ask about the lighthouse: it was built in 1871, has 132 steps, and is open on Sundays. Is it safe',
  'for children? Yes, if an adult goes with them. Questions about mooring fees, permits or lost property should be sent',
  'to the office in Victoria Street, which expects to answer within five working days. ',
].join(' ');

export const CHINESE = [
  '港务局于三月十四日召开会议，回顾了刚刚过去的冬季。受三次风暴影响，北码头累计关闭十一天，货运量比上一年有所下降。',
  '董事会主席询问，去年七月订购的雾笛为什么至今没有安装，在场的人都无法回答。如果勘测没有发现沉船或电缆，航道疏浚将在五月开始。',
  '开往小石岛的渡轮保留早班，晚班则提前一个小时出发。渔民反映，制冰厂总在他们卸货的时候关门，因此决定试行六周，营业到午夜。',
  '明年的预算包括照明设备、两台移动式起重机，以及沿旧海堤修建的公共步道。游客经常问起那座灯塔：它建于清朝末年，共有一百三十二级台阶，',
  '每逢星期日对外开放，儿童须由成年人陪同。关于停泊费用、许可证和失物招领的问题，请寄往维多利亚街的办公室，我们会在五个工作日内答复。',
].join('');
