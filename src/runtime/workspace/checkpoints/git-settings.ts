const RUNNING_SECTION =
  /^\[\s*(include|alias|filter|credential|pager|protocol|url|gpg|hook|(diff|merge)(tool|\s*"|\.))/i;
const RUNNING_SETTING =
  /^(fsmonitor|hookspath|pager|editor|askpass|external|worktreeconfig|gitproxy|\w*command|\w*pack|\w*filter)\s*=|=\s*"?(!|ext::)/i;
/** A backslash at its end carries a line on, unless that is in a comment. */
const LINE = /(?:\\\r\n|\\.|"(?:\\\r\n|\\.|[^"\\\n])*"|[^\n#;])*[^\n]*\n?/gs;
const HEADERS = /^\s*(\[(?:"(?:\\.|[^"\\])*"|[^\]"])*\]\s*)+/;

/** Each line of a git config, with the section that it lies in. */
function linesOf(config: string): { text: string; headers: string; key: string; runs: boolean }[] {
  let section = '';
  return (config.match(LINE) ?? []).map((text) => {
    const [headers = '', last] = HEADERS.exec(text) ?? [];
    section = last?.trim() ?? section;
    const setting = text
      .slice(headers.length)
      .replace(/\\\r?\n/g, '')
      .trim();
    const runs = /^[^#;]/.test(setting) && (RUNNING_SECTION.test(section) || RUNNING_SETTING.test(setting));
    return { text, headers, key: `${section}${setting}`, runs };
  });
}

/** A git config less the settings that make git run a program, but for those that `earlier` had already. */
export function withoutNewPrograms(config: string, earlier: string): string {
  const known = new Set(linesOf(earlier).map(({ key }) => key));
  return linesOf(config)
    .map(({ text, headers, key, runs }) => (runs && !known.has(key) ? headers && `${headers.trimEnd()}\n` : text))
    .join('');
}
