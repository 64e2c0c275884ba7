// Which file beside a notebook a picture's address means, for the command and the page alike.

const SUBTYPES = new Map([
  ["jpg", "jpeg"],
  ["svg", "svg+xml"],
]);

/** The file's name, or `undefined` for an address that leads elsewhere, such as to the web. */
export function pictureName(address: string): string | undefined {
  if (/^([a-z][a-z\d+.-]*:|\/\/|$)/i.test(address)) return undefined;
  const [name] = address.split(/[?#]/);
  try {
    return decodeURIComponent(name);
  } catch {
    // As in "100%.png".
    return name;
  }
}

/** The MIME type, or `undefined` for a file that is not named like a picture. */
export function pictureType(name: string): string | undefined {
  const extension = /\.(avif|gif|jpe?g|png|svg|webp)$/.exec(name.toLowerCase())?.[1];
  return extension && `image/${SUBTYPES.get(extension) ?? extension}`;
}
