/** Syntax themes, by the name that is saved with a session. Classic uses the terminal's own colours. */
export const THEMES = ['classic', 'atom-one-dark', 'dracula'] as const;

export type Theme = (typeof THEMES)[number];

export const themeNamed = (name: string | undefined): Theme | undefined => THEMES.find((theme) => theme === name);
