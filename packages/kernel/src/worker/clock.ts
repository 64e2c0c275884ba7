/** In a worker this costs a tenth of `performance.now`. It is taken before a cell can replace it. */
export const now: () => number = Date.now.bind(Date);
