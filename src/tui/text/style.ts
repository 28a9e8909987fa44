import chalk from 'chalk';

/** One meaning for each accent. They come from the terminal's own palette, so they suit light and dark alike. */
export const style = {
  /** The user's side: prompts, choices, names to type. */
  accent: chalk.cyan,
  good: chalk.green,
  bad: chalk.red,
  /** Needs attention. */
  caution: chalk.yellow,
  quiet: chalk.dim,
  strong: chalk.bold,
  emphasis: chalk.italic,
  struck: chalk.strikethrough,
  link: chalk.underline,
};
