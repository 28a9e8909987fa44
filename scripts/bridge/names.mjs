// Spelling, for the wire and for each language.

export const snake = (name) => name.replace(/([a-z\d])([A-Z])/g, '$1_$2').toLowerCase();

export const pascal = (name) =>
  name
    .split(/[^A-Za-z\d]+/)
    .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
    .join('');

export const eventName = (type) => `${pascal(type)}Event`;

export const singular = (name) => name.replace(/ies$/, 'y').replace(/(?<!s|Statu|Option|Setting)s$/, '');

/** Breaks a comment into lines. */
export const wrap = (text = '', width = 110) =>
  text.replace(/\s+/g, ' ').match(new RegExp(`\\S(?:.{0,${width}}(?= |$)|\\S*)`, 'g')) ?? [];

/** Strings that a client also takes as its language's type for paths. */
export const PATHS = /^(workspace|worktree|path|dir)$/;
