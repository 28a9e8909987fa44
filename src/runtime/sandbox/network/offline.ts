const LOCAL_PROGRAMS = new Set(
  `: [ [[ basename cat cd chmod cmp comm cp cut date diff dirname du echo exit export false fi file find grep gunzip gzip head jq
  kill ln ls mkdir mv nl od printf ps pwd readlink realpath rg rm rmdir sed seq sleep sort stat tail tar tee test touch tr tree
  true uniq unzip wc which`.split(/\s+/),
);
const LOCAL_GIT = /^git (add|blame|branch|diff|grep|log|ls-files|mv|rev-parse|rm|show|stash|status|tag)( |$)/;

/**
 * Whether a script plainly makes no connection, so that it need not wait for the network to be set up. It is asked of
 * every command, and so does without the parser. In doubt it says no.
 */
export function isOffline(script: string): boolean {
  if (/\/dev\/(tcp|udp)\/| -(exec|ok)/.test(script)) return false;
  return script
    .replace(/\d?>&\d|^builtin /g, '')
    .split(/[;&|()`\n]/)
    .map((part) => part.trim())
    .every((part) => !part || LOCAL_PROGRAMS.has(part.split(' ', 1)[0] ?? '') || LOCAL_GIT.test(part));
}
