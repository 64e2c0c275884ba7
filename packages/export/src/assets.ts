/** The file of the site that holds them. */
export const PAGE_ASSETS_FILE = "page-assets.json";

/** Styles for an exported page, with their fonts inside them. */
export interface PageAssets {
  styles: string;
  /** Each is needed only by a page that has an element of one of its classes. */
  optional: { classes: string[]; styles: string }[];
}
