/** What a function of the embedding program gives: a value or nothing, now or later. */
export type Answer<T> = Optional<T> | Promise<Optional<T>>;

// biome-ignore lint/suspicious/noConfusingVoidType: a function that only observes has no return statement.
type Optional<T> = T | null | void;
