/** One stretch of a text, and what takes its place. */
export interface TextChange {
  start: number;
  end: number;
  text: string;
}

const isLowSurrogate = (text: string, index: number): boolean =>
  (text.charCodeAt(index) & 0xfc00) === 0xdc00;

/** The smallest single change that turns `from` into `to`. It never cuts a character in two. */
export function findChange(from: string, to: string): TextChange {
  const shorter = Math.min(from.length, to.length);
  let start = 0;
  while (start < shorter && from[start] === to[start]) start++;
  if (start > 0 && isLowSurrogate(from, start)) start--;
  let kept = 0;
  while (kept < shorter - start && from.at(-1 - kept) === to.at(-1 - kept)) kept++;
  if (isLowSurrogate(from, from.length - kept)) kept--;
  return { start, end: from.length - kept, text: to.slice(start, to.length - kept) };
}

export function applyChange(source: string, { start, end, text }: TextChange): string {
  return source.slice(0, start) + text + source.slice(end);
}

/**
 * Takes back the edit that made `after` from `before`, in a text that somebody else may have
 * changed since. Where the two edits overlap, the text stays as it is.
 */
export function revertText(before: string, after: string, present: string): string {
  if (present === after) return before;
  const ours = findChange(after, before);
  const theirs = findChange(after, present);
  if (ours.end <= theirs.start) return applyChange(present, ours);
  if (theirs.end > ours.start) return present;
  const shift = present.length - after.length;
  return applyChange(present, { ...ours, start: ours.start + shift, end: ours.end + shift });
}
