/** The source of a pattern for sh, bash, dash and zsh. */
export const SHELL_NAME = '(?:ba|da|z)?sh';
const SHELL = new RegExp(`^(?:${SHELL_NAME}|ksh)$`);

/** Whether a guard must look inside the script that it is given. */
export const isShell = (name: string): boolean => SHELL.test(name);
