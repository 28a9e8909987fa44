export const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
export const GIANT_MESSAGE = 'It sent a message of more than 16 MiB.';
export const MAX_MESSAGES_A_SECOND = 2000;
export const MAX_PAGES = 100;
export const MAX_ITEMS = 5000;
export const STARTUP_SECONDS = 30;
export const CALL_SECONDS = 60;
/** Reports of progress keep a call alive for at most this many timeouts. */
export const MAX_EXTENSIONS = 10;
