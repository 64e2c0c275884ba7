import { CONTROL_MIME, startKernel } from "@halfstep/kernel";
import { createCell, createNotebook } from "@halfstep/kernel/notebook";
import { onTestFinished } from "vitest";
import { createKeyReader } from "../src/session/commands.ts";
import { Session } from "../src/session/session.ts";
import type { SessionState } from "../src/session/state.ts";

export const notebookOf = (...sources: string[]) =>
  createNotebook(sources.map((source) => createCell("code", source)));

/** A session of code cells that ends with the test. Its kernel is real, and starts on first use. */
export function sessionOf(...sources: string[]) {
  const session = new Session(notebookOf(...sources), { startKernel });
  onTestFinished(() => session.dispose());
  return session;
}

export const sourcesOf = (session: Session) => session.state.cells.map(({ source }) => source);

export function until(session: Session, holds: (state: SessionState) => boolean) {
  return new Promise<void>((resolve) => {
    if (holds(session.state)) resolve();
    session.store.subscribe((state) => holds(state) && resolve());
  });
}

export const settled = (session: Session) => until(session, ({ status }) => status === "idle");

/** Each cell's outputs as plain text. */
export function shown({ cells }: SessionState) {
  return cells.map((cell) =>
    (cell.cell_type === "code" ? cell.outputs : [])
      .map((output) => {
        if (output.output_type === "error") return output.ename;
        return output.output_type === "stream" ? output.text.trim() : output.data["text/plain"];
      })
      .join("|"),
  );
}

/** Presses keys in command mode, such as "J Shift+M". */
export function press(session: Session, keys: string) {
  const read = createKeyReader();
  for (const key of keys.split(" ")) read(key, 0)?.run(session);
}

/** A session whose cells have all run. */
export async function ran(...sources: string[]) {
  const session = sessionOf(...sources);
  session.runAll();
  await settled(session);
  return session;
}

/** Replaces a cell's text, and runs it. */
export async function rerun(session: Session, index: number, source?: string) {
  if (source !== undefined) session.editing.setSource(session.state.cells[index].id, source);
  session.runner.run([session.state.cells[index]]);
  await settled(session);
}

/** Moves the control that is a cell's first output. */
export function slide(session: Session, index: number, value: number) {
  const { id, outputs } = session.state.cells[index];
  return session.moveControl(id, outputs[0].data[CONTROL_MIME].id, value);
}
