const CONTROLS: Record<string, string> = { a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' };

/** Git quotes an unusual name as C would, a byte at a time. */
function unquote(name: string): string {
  if (!name.startsWith('"')) return name;
  const bytes = Buffer.from(name.slice(1, -1))
    .toString('latin1')
    .replace(/\\([0-7]{3}|.)/g, (_, code) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (CONTROLS[code] ?? code),
    );
  return Buffer.from(bytes, 'latin1').toString();
}

/** A unified diff, a file at a time. A file that was renamed or copied has both of its names. */
export function filesIn(diff: string): { names: string[]; text: string }[] {
  return diff.split(/(?<=\n)(?=diff --)/).map((text) => {
    const [header = ''] = text.split('\n@@', 1);
    const withoutSide = (name: string) => unquote(name).replace(/^[a-z]\//, '');
    const names = header.split(/\r?\n/).flatMap((line) => {
      const [, same] = /^diff --git ("?[a-z]\/(.+)) "?[a-z]\/\2$/.exec(line) ?? [];
      const [, side = same] = /^(?:---|\+\+\+) (?!\/dev\/null)([^\t]+)/.exec(line) ?? [];
      const [, moved] = /^(?:rename|copy) (?:from|to) (.+)/.exec(line) ?? [];
      return side ? withoutSide(side) : moved ? unquote(moved) : [];
    });
    return { names: [...new Set(names)], text };
  });
}
