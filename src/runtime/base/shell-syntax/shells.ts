/** The source of a pattern for sh, bash, dash and zsh. */
export const SHELL_NAME = '(?:ba|da|z)?sh';
const SHELL = new RegExp(`^${SHELL_NAME}$`);

export const isShell = (name: string): boolean => SHELL.test(name);
