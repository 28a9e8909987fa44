/** What a prompt can start with after `/`. */
export interface Command {
  name: string;
  description: string;
  /** What may follow the name, as help shows it: `[path]`. */
  argument?: string;
  /** It gives way to one of the same name from another source. */
  isFallback?: boolean;
}

/** The parts of `/name argument`, if that is what `text` is. The name is in lower case. */
export function parseCommand(text: string): { name: string; argument: string } | undefined {
  const [, name, argument = ''] = /^\/(\S+)\s*(.*)$/s.exec(text.trim()) ?? [];
  return name === undefined ? undefined : { name: name.toLowerCase(), argument };
}

/** Commands by name, in any case. Its own come first, and hide those of the same name from another source. */
export class CommandRegistry<T extends Command> {
  readonly #own = new Map<string, T>();
  readonly #sources = new Map<string, T[]>();

  constructor(own: T[] = []) {
    for (const command of own) this.add(command);
  }

  /** It takes the place of one of the same name. */
  add(command: T): void {
    this.#own.set(command.name.toLowerCase(), command);
  }

  delete(name: string): boolean {
    return this.#own.delete(name.toLowerCase());
  }

  /** Replaces all that `source`, such as skills or MCP servers, offers. */
  offer(source: string, commands: T[]): void {
    this.#sources.set(source, commands);
  }

  get all(): T[] {
    const offered = [...this.#sources.values()].flat();
    const own = new Map(this.#own);
    for (const { name } of offered) if (own.get(name.toLowerCase())?.isFallback) own.delete(name.toLowerCase());
    return [...own.values(), ...offered.filter(({ name }) => !own.has(name.toLowerCase()))];
  }

  find(name: string): T | undefined {
    return this.all.find((each) => each.name.toLowerCase() === name.toLowerCase());
  }

  /** The command that `text` invokes, if any. */
  match(text: string): { command: T; argument: string } | undefined {
    const typed = parseCommand(text);
    const command = typed && this.find(typed.name);
    return command && { command, argument: typed.argument };
  }
}
