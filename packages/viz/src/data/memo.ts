/**
 * Skips the work when the arguments are those of the last call. The screen and the exports share
 * their drawing code, which therefore cannot use React's `useMemo`.
 */
export function memoizeLast<Args extends unknown[], Result>(
  compute: (...args: Args) => Result,
): (...args: Args) => Result {
  let last: { args: Args; result: Result } | undefined;
  return (...args) => {
    if (!last?.args.every((each, at) => Object.is(each, args[at]))) {
      last = { args, result: compute(...args) };
    }
    return last.result;
  };
}
