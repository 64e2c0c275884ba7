// The names that the `halfstep` command and its page agree on.

/** The command opens the page at `?file=TOKEN`. */
export const FILE_PARAMETER = "file";
export const FILE_ROUTE = "api/notebook";
/** Lists the notebook's folder, or with `?name=`, gives one of its files. */
export const FOLDER_ROUTE = "api/folder";
/** Takes a list of the folder's files, and gives their versions. */
export const VERSIONS_ROUTE = "api/versions";
export const NAME_HEADER = "halfstep-file-name";
