/** Hands a file to the browser's downloads. */
export function saveAs(name: string, contents: BlobPart): void {
  // The type keeps the browser from ever showing a cell's bytes as a page of this origin.
  const url = URL.createObjectURL(new Blob([contents], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
