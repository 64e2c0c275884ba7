import { useEffect, useRef, useState } from "react";
import type * as v from "valibot";
import { parse } from "../data/kind.ts";
import type { KindProps } from "./Frame.tsx";

export interface Answer<Request, Reply> {
  /** The latest reply and what it answers, which lags behind the request for a moment. */
  latest?: { request: Request; reply: Reply };
  /** Why the last request has no reply. */
  failure?: string;
}

const NO_KERNEL = "This needs the kernel: run the cell.";

/**
 * Asks the kernel whenever `request` changes. One query is out at a time and the newest request
 * goes next, so a drag never builds a queue.
 */
export function useQuery<Request, Reply>(
  query: KindProps<unknown>["query"],
  source: string | undefined,
  request: Request | undefined,
  schema: v.GenericSchema<unknown, Reply>,
): Answer<Request, Reply> {
  const key = JSON.stringify(request) as string | undefined;
  const [answer, setAnswer] = useState<Answer<Request, Reply> & { key?: string }>({});
  const busy = useRef(false);
  useEffect(() => {
    if (request === undefined || key === answer.key || busy.current) return;
    busy.current = true;
    const ask = async (): Promise<Answer<Request, Reply>> => {
      if (query === undefined || source === undefined) return { failure: NO_KERNEL };
      const reply = await query(source, request).catch(() => undefined);
      if (reply === undefined) return { failure: NO_KERNEL };
      const { failure } = Object(reply) as { failure?: unknown };
      if (typeof failure === "string") return { failure };
      return { latest: { request, reply: parse(schema, reply) } };
    };
    void ask()
      .catch((error: Error) => ({ failure: error.message }))
      .then((next) => {
        busy.current = false;
        setAnswer(({ latest }) => ({ latest, ...next, key }));
      });
  }, [query, source, request, schema, key, answer]);
  return key === undefined ? {} : answer;
}
