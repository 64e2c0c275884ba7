import { readFileSync, realpathSync, statSync } from "node:fs";
import path from "node:path";
import { pictureName, pictureType } from "@halfstep/kernel/pictures";
import { isWithin, reasonOf } from "../disk.ts";

/** The `data:` URL of the picture at a relative address, if it may be embedded. */
export type ReadPicture = (address: string) => string | undefined;

const MAX_MEGABYTES = 20;

function within(folder: string, file: string): string {
  if (isWithin(folder, file)) return file;
  throw new Error("it is outside the notebook's folder.");
}

function read(folder: string, name: string): string {
  // Before the links are followed too, since on Windows that can mean asking another machine.
  const file = within(folder, realpathSync(within(folder, path.resolve(folder, name))));
  const type = pictureType(file);
  const facts = statSync(file);
  if (type === undefined || !facts.isFile()) throw new Error("it is not a picture.");
  if (facts.size > MAX_MEGABYTES * 1e6) throw new Error(`it is over ${MAX_MEGABYTES} MB.`);
  return `data:${type};base64,${readFileSync(file, "base64")}`;
}

/** A page is made to be handed out, so a notebook must not be able to put any other file in it. */
export function picturesIn(folder: string, warn: (text: string) => void): ReadPicture {
  return (address) => {
    const name = pictureName(address);
    if (name === undefined) return undefined;
    try {
      return read(realpathSync(folder), name);
    } catch (error) {
      warn(`The picture ${JSON.stringify(name)} is left as a link: ${reasonOf(error)}\n`);
      return undefined;
    }
  };
}
