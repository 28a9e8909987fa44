/** Admits `rate` requests a second, and up to a second's worth at once. */
export function tokenBucket(rate: number, now = () => performance.now()): () => boolean {
  let tokens = rate;
  let filledAt = now();
  return () => {
    const at = now();
    tokens = Math.min(rate, tokens + ((at - filledAt) * rate) / 1000);
    filledAt = at;
    if (tokens < 1) return false;
    tokens--;
    return true;
  };
}
