/**
 * A whole number. To TypeScript it is any `number`; the Python, Go and Rust clients declare it as an integer, and a bare
 * `number` as a float. The `& {}` keeps the name from being erased.
 */
export type Integer = number & {};
