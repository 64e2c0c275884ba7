import { VIEW_MIME_TYPE } from "@halfstep/viz/mime";
import type { Output } from "../outputs.ts";
import { readBundle, readCount, readRecord, readText } from "./fields.ts";
import type { Metadata } from "./model.ts";

/** nbformat 4.5 has no place for an output of a later version, so it is kept inside one it has. */
const UNKNOWN_OUTPUT_MIME = "application/vnd.halfstep.unknown-output.v1+json";

type Rich = { data: Metadata; metadata: Metadata };

/** A view's PNG is made for each file that is written. Kept, it would only swell links and storage. */
function withoutViewPng(output: Rich): Rich {
  if (!(VIEW_MIME_TYPE in output.data && "image/svg+xml" in output.data)) return output;
  const { "image/png": _picture, ...data } = output.data;
  const { "image/png": _size, ...metadata } = output.metadata;
  return { data, metadata };
}

export function readOutput(value: unknown, where: string): Output {
  const output = readRecord(value, where);
  const text = (key: string): string => readText(output[key], `${where}: "${key}"`);
  const rich = (): Rich =>
    withoutViewPng({
      data: readBundle(output.data, `${where}: "data"`),
      metadata: readRecord(output.metadata, `${where}: "metadata"`),
    });
  switch (output.output_type) {
    case "stream": {
      const name = output.name === "stderr" ? "stderr" : "stdout";
      return { output_type: "stream", name, text: text("text") };
    }
    case "display_data":
      return { output_type: "display_data", ...rich() };
    case "execute_result": {
      const count = readCount(output.execution_count);
      return { output_type: "execute_result", execution_count: count, ...rich() };
    }
    case "error": {
      const traceback = [output.traceback ?? []]
        .flat()
        .map((line) => readText(line, `${where}: "traceback"`));
      return { output_type: "error", ename: text("ename"), evalue: text("evalue"), traceback };
    }
    default: {
      const notice = `An output of the unknown type ${JSON.stringify(output.output_type)}`;
      const data = { "text/plain": notice, [UNKNOWN_OUTPUT_MIME]: output };
      return { output_type: "display_data", data, metadata: {} };
    }
  }
}
