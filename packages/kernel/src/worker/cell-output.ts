import type { MimeBundle, Output, StreamOutput } from "../outputs.ts";
import type { Outbox } from "./outbox.ts";
import { Turns } from "./turns.ts";

/** What one run of a cell may show. Of the console text beyond it, the tail is kept. */
const LIMITS = {
  lines: 10_000,
  characters: 500_000,
  outputs: 1_000,
  displayCharacters: 100_000_000,
};
const TAIL = { lines: 100, characters: 20_000 };

function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

function firstLines(text: string, count: number): string {
  const lines = text.split("\n", count + 1);
  return lines.length > count ? `${lines.slice(0, count).join("\n")}\n` : text;
}

/** The outputs of one run, kept within bounds. */
export class CellOutput {
  readonly runId: number;
  private readonly outbox: Outbox;
  private readonly room = { ...LIMITS };
  private lastStream: StreamOutput["name"] | undefined;
  private full = false;
  private tail = "";
  private heldLines = 0;
  private droppedOutputs = 0;
  private readonly turns = new Turns();
  /** What each display that is waiting for its turn has been updated to. */
  private readonly waitingDisplays = new Map<string, MimeBundle | undefined>();

  constructor(runId: number, outbox: Outbox) {
    this.runId = runId;
    this.outbox = outbox;
  }

  write(name: StreamOutput["name"], text: string): void {
    this.turns.take(() => this.writeNow(name, text));
  }

  /** Later outputs wait behind this text. */
  writeLater(name: StreamOutput["name"], text: Promise<string>): Promise<void> {
    return this.turns.takeWith(text, (ready) => this.writeNow(name, ready));
  }

  private writeNow(name: StreamOutput["name"], text: string): void {
    if (this.full) return this.hold(text);
    const { room } = this;
    if (name !== this.lastStream) room.outputs--;
    this.lastStream = name;
    const fits = room.outputs >= 0 && room.lines > 0;
    const shown = fits ? firstLines(text.slice(0, room.characters), room.lines) : "";
    room.characters -= shown.length;
    room.lines -= countLines(shown);
    if (shown !== "") this.post({ output_type: "stream", name, text: shown });
    if (shown.length === text.length) return;
    this.full = true;
    this.notify("Too much output. The last lines will follow when the cell ends.");
    this.hold(text.slice(shown.length));
  }

  get hasRoom(): boolean {
    return this.room.outputs > 0 && this.room.displayCharacters > 0;
  }

  display(data: MimeBundle, displayId?: string): void {
    this.add({ output_type: "display_data", data, metadata: {} }, displayId);
    for (const form of Object.values(data)) {
      if (typeof form === "string") this.room.displayCharacters -= form.length;
    }
  }

  update(displayId: string, data: MimeBundle): void {
    if (this.waitingDisplays.has(displayId)) this.waitingDisplays.set(displayId, data);
    else this.outbox.update(displayId, data);
  }

  add(output: Output, displayId?: string): void {
    if (displayId === undefined) return this.turns.take(() => this.addNow(output));
    this.waitingDisplays.set(displayId, undefined);
    this.turns.take(() => {
      const data = this.waitingDisplays.get(displayId);
      this.waitingDisplays.delete(displayId);
      this.addNow(output, displayId);
      if (data) this.outbox.update(displayId, data);
    });
  }

  private addNow(output: Output, displayId?: string): void {
    this.lastStream = undefined;
    if (this.hasRoom) this.post(output, displayId);
    else this.droppedOutputs++;
    this.room.outputs--;
  }

  /** Reports what was held back, and then adds the cell's result or error, which always fits. */
  finish(last?: Output): void {
    this.turns.flush();
    const lines = this.tail.slice(-TAIL.characters).split("\n");
    const tail = lines.slice(-TAIL.lines - 1).join("\n");
    const count = (number: number): string => number.toLocaleString("en");
    const skipped = this.heldLines - countLines(tail);
    if (skipped > 0) this.notify(`${count(skipped)} lines were left out.`);
    if (tail !== "") this.post({ output_type: "stream", name: "stdout", text: tail });
    if (this.droppedOutputs > 0)
      this.notify(`${count(this.droppedOutputs)} outputs were left out.`);
    if (last) this.post(last);
  }

  private hold(text: string): void {
    this.heldLines += countLines(text);
    this.tail += text;
    if (this.tail.length > 4 * TAIL.characters) this.tail = this.tail.slice(-TAIL.characters);
  }

  private notify(message: string): void {
    this.post({ output_type: "stream", name: "stderr", text: `${message}\n` });
  }

  private post(output: Output, displayId?: string): void {
    this.outbox.post({ type: "output", runId: this.runId, output, displayId });
  }
}
