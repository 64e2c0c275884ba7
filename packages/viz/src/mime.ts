/** The key of an output's bundle that holds the plain data for `<View>`. */
export const VIEW_MIME_TYPE = "application/vnd.halfstep.view+json";
