/**
 * How a program changes a file. `sed -i` and `rm` replace or remove it, a redirection writes it in place, and
 * `git checkout` removes it and makes it anew. `derive` is any way of making it from a file that then goes.
 */
export type Way = 'replace' | 'inPlace' | 'recreate' | 'derive' | 'any';

/** The ways that can leave each run of a history's events, the likeliest first. */
const CAUSES: Record<string, Way[]> = {
  r: ['replace', 'derive', 'any'],
  c: ['inPlace', 'derive', 'any'],
  rrc: ['recreate', 'inPlace', 'derive', 'any'],
};

/** Splits a history's events into one run for each version. Without `mayRecreate`, `rrc` is three versions. */
export const versionsIn = (events: string, mayRecreate: boolean): string[] =>
  events.match(mayRecreate ? /rrc|r|c/g : /r|c/g) ?? [];

/** Whether each version can be put down to a step of its own among those that name the file. */
export function areExplained(versions: string[], steps: { way: Way; times: number }[]): boolean {
  const left = steps.map((step) => ({ ...step }));
  return versions.every((version) => {
    const [step] = (CAUSES[version] ?? []).flatMap((way) => left.filter((each) => each.way === way && each.times > 0));
    return step !== undefined && step.times-- > 0;
  });
}
