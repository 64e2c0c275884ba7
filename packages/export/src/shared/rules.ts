/** What a heading and a `#link` to it have in common, however the link spells its spaces. */
export const anchorOf = (text: string): string =>
  text.toLowerCase().replace(/%20|[^\p{L}\p{N}]/gu, "");

/** Part of an address as it reads. One with a stray "%" stays as it is. */
export function decodeAddress(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
