// `npm run bench ocr`: errors, CPU time and peak memory of `a3s use ocr extract`, and of tesseract if it is on
// PATH. It reads each image in $OCR_PAGES that has its text in a .txt beside it, or else A4 pages rendered in the fonts
// below. The first run installs the provider into the tests' cache. Python measures the processes.

import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, parse } from 'node:path';
import leven from 'leven';
import { TEST_CACHE } from '../scripts/test-cache.mjs';
import { a4Page, CHINESE, ENGLISH } from '../test/support/ocr-pages.js';
import { A3S, scratch } from './support/measure.mjs';

const [english, chinese] = [ENGLISH.repeat(8), CHINESE.repeat(8)];
const PAGES = [
  { font: 'Nimbus Roman', text: english, latin: 0.42 },
  { font: 'Nimbus Sans', text: english, latin: 0.48, points: 10, columns: 2, title: 'Harbour News' },
  { font: 'P052', text: english, points: 12, worn: true },
  { font: 'URW Bookman', text: english, latin: 0.54 },
  { font: 'Nimbus Mono PS', text: english, latin: 0.6 },
  { font: 'Noto Serif CJK SC', text: chinese, points: 12 },
  { font: 'Droid Sans Fallback', text: chinese, points: 10.5, columns: 2, title: '港口简报' },
];

const { home } = scratch();
const data = join(TEST_CACHE, 'ocr');
const output = (command, args, env) => execFileSync(command, args, { env, encoding: 'utf8', maxBuffer: 2 ** 26 });
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) =>
      /^(PATH|A3S_OCR_MODEL_DIR|A3S_USE_MIRROR|HF_ENDPOINT|NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i.test(name),
    ),
  ),
  HOME: home,
  OMP_THREAD_LIMIT: '1',
  A3S_DATA_HOME: data,
  npm_config_registry: output('npm', ['config', 'get', 'registry']).trim(),
};
const a3s = (...args) => output(process.execPath, [A3S, ...args], env);
a3s('install', 'use/ocr', '--yes');
const sharp = createRequire(join(realpathSync(join(data, 'use/ocr/provider')), 'index.js'))('sharp');

async function* renderedPages() {
  for (const page of PAGES) {
    if (!output('fc-list', [page.font])) {
      console.error(`Skipped, for want of the font: ${page.font}`);
      continue;
    }
    const { svg, text } = a4Page(page);
    const file = join(home, page.worn ? 'page.jpg' : 'page.png');
    const image = page.worn
      ? sharp(svg).rotate(1.5, { background: 'white' }).blur(1).jpeg({ quality: 50 })
      : sharp(svg);
    await image.toFile(file);
    const traits = [`${page.points ?? 11} pt`, page.columns && 'two columns', page.worn && 'askew, blurred JPEG'];
    yield { name: [page.font, ...traits].filter(Boolean).join(', '), file, text, isLatin: page.text === english };
  }
}

function* pagesIn(folder) {
  for (const name of readdirSync(folder).filter((each) => /\.(tiff?|png|jpe?g)$/i.test(each))) {
    const truth = join(folder, `${parse(name).name}.txt`);
    if (existsSync(truth)) yield { name, file: join(folder, name), text: readFileSync(truth, 'utf8'), isLatin: true };
  }
}

/** Transcripts differ in their quotes, dashes and line breaks, and UNLV's have a ~ for what ASCII lacks. */
const plain = (text) =>
  text.replace(/[“”„]/g, '"').replace(/[‘’]/g, "'").replace(/[—–]/g, '-').replace(/~/g, '').replace(/\s+/g, ' ').trim();

const MEASURE = `import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print('%.1f s, %d MB' % (used.ru_utime + used.ru_stime, used.ru_maxrss >> (20 if sys.platform == 'darwin' else 10)), file=sys.stderr)`;

function score(truth, ...command) {
  const { status, stdout, stderr } = spawnSync('python3', ['-c', MEASURE, ...command], { env, encoding: 'utf8' });
  return status === 0 ? `${leven(plain(stdout), plain(truth))} errors, ${stderr.trim()}` : 'did not run';
}

const folder = process.env.OCR_PAGES;
const rows = [];
for await (const { name, file, text, isLatin } of folder ? pagesIn(folder) : renderedPages()) {
  rows.push({
    page: name,
    characters: plain(text).length,
    a3s: score(text, process.execPath, A3S, 'use', 'ocr', 'extract', file),
    tesseract: isLatin ? score(text, 'tesseract', file, '-') : '',
  });
}
console.table(rows);
