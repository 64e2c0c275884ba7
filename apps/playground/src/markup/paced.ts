/** More than fill a screen. The rest of a long notebook is drawn in later tasks. */
const JOBS_PER_TASK = 24;

const waiting = new Set<() => void>();
let done = 0;

function count(): void {
  if (done++ === 0) setTimeout(catchUp);
}

function catchUp(): void {
  done = 0;
  for (const job of [...waiting].slice(0, JOBS_PER_TASK / 2)) {
    waiting.delete(job);
    count();
    job();
  }
}

/** Does the job now, or `meanwhile` now and the job soon. Gives the function that calls it off. */
export function paced(job: () => void, meanwhile: () => void): () => void {
  const isNow = done < JOBS_PER_TASK;
  count();
  if (isNow) job();
  else {
    meanwhile();
    waiting.add(job);
  }
  return () => void waiting.delete(job);
}
