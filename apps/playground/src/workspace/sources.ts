import { decodeAddress } from "@halfstep/export/shared";
import type { LocalFile } from "@halfstep/kernel/local-file";
import { parseNotebook, titleOf } from "@halfstep/kernel/notebook";
import type { Notebook } from "@halfstep/kernel/notebook";
import type { Head, Library, Work } from "../storage/library.ts";
import { unpackNotebook } from "../storage/share.ts";
import { readDiskFile } from "./disk-file.ts";
import { addressOf } from "./places.ts";
import type { Place } from "./places.ts";

export interface Lesson {
  slug: string;
  title: string;
  summary?: string;
}

/** A notebook that has been read, and where it saves to. With neither, an edit makes a copy. */
export interface Source {
  work: Work;
  saved?: Head & Work;
  file?: LocalFile;
}

async function download(url: URL, credentials?: RequestCredentials): Promise<Response> {
  if (!/^(https?|data|blob):$/.test(url.protocol)) throw new Error("That is not a web address.");
  const response = await fetch(url, { cache: "no-cache", credentials }).catch(() => {
    throw new Error("Its server cannot be reached, or does not let other sites read it (CORS).");
  });
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  return response;
}

export async function downloadNotebook(
  url: URL,
  credentials?: RequestCredentials,
): Promise<Notebook> {
  return parseNotebook(new Uint8Array(await (await download(url, credentials)).arrayBuffer()));
}

export async function listLessons(page: string): Promise<Lesson[]> {
  return (await download(new URL("lessons/index.json", page))).json() as Promise<Lesson[]>;
}

export function asWork(notebook: Notebook, title = titleOf(notebook) ?? "Untitled"): Work {
  const { metadata, cells } = notebook;
  return { metadata, cells, title, allowNetwork: false, files: [] };
}

export const withoutExtension = (name: string): string => name.replace(/\.ipynb$/i, "");

/** How a message names the place. */
export function describePlace(place: Place): string {
  if (place.kind === "lesson") return `the lesson "${place.value}"`;
  if (place.kind === "notebook") return place.value.slice(0, 200);
  const names = { home: "the first lesson", saved: "the notebook", file: "the file" };
  return place.kind === "share" ? "the shared link" : names[place.kind];
}

export async function readSource(
  place: Place,
  page: string,
  library: Library,
  lessons: Promise<Lesson[]>,
): Promise<Source> {
  switch (place.kind) {
    case "home":
    case "lesson": {
      const all = await lessons;
      const lesson = all.find(({ slug }) => place.kind === "home" || slug === place.value);
      if (lesson === undefined) throw new Error("This site has no such lesson.");
      const notebook = await downloadNotebook(new URL(`lessons/${lesson.slug}.ipynb`, page));
      return { work: { ...asWork(notebook, lesson.title), lesson: lesson.slug } };
    }
    case "notebook": {
      const url = new URL(place.value, page);
      const notebook = await downloadNotebook(url);
      const name = /[^/]+\.ipynb$/i.exec(decodeAddress(url.pathname))?.[0];
      return { work: asWork(notebook, titleOf(notebook) ?? (name && withoutExtension(name))) };
    }
    case "share":
      return { work: asWork(await unpackNotebook(place.value)) };
    case "saved": {
      const saved = await library.read(place.value);
      if (saved !== undefined) return { work: saved, saved };
      throw new Error('It is not in this browser. To pass a notebook on, use "Share".');
    }
    case "file": {
      const { name, notebook, file } = await readDiskFile(addressOf(place, page));
      return { work: asWork(notebook, withoutExtension(name)), file };
    }
  }
}
