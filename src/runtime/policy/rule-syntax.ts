/** `example.com`, `*.example.com` or `[::1]`, with or without a port. */
export const HOST_PATTERN = /^((\*\.)?[\w.-]+|\[[\da-f:.]+\])(:\d+)?$/i;
